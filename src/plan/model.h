/* What goes into a plan, which is the limits, the facts in the user's config and policy, and what comes out.
 * 0 means "not set" throughout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CLIENTS = 4096, MAX_POOLS = 16, MAX_PORTS = 256, ORIGIN_SIZE = 512 };

/* Amounts of CPU are millicores, and amounts of memory are bytes. */
typedef enum { CPU, MEMORY, RESOURCE_COUNT } Resource;

typedef enum { LIMIT_NONE, LIMIT_SET, LIMIT_UNCONFIRMED } LimitState;

typedef enum {
    SOURCE_MACHINE,
    SOURCE_CGROUP,
    SOURCE_PROCESS,
    SOURCE_DOWNWARD,
    SOURCE_KUBERNETES,
    SOURCE_STATED,
} Source;

/* An upper bound on a resource, and who says so. */
typedef struct {
    uint64_t amount;
    Source source;
    char origin[ORIGIN_SIZE]; /* the file, field or option, for people */
} Bound;

typedef struct {
    Bound usable; /* the limit, or what the machine offers if that is less */
    LimitState state;
    uint64_t reported; /* what the downward API says, when that is unconfirmed */
    uint64_t pending;  /* a larger limit that is announced and not yet enforced */
    bool shared;       /* the limit is the pod's, so other containers draw on it */
} Limit;

typedef struct {
    Limit of[RESOURCE_COUNT];
    uint64_t request_millicores;
    uint64_t request_bytes;
} Limits;

/* What a list of JVM options says about size. */
typedef struct {
    uint64_t heap_bytes;
    uint64_t heap_ppm;      /* -XX:MaxRAMPercentage, which -Xmx beats */
    uint64_t max_ram_bytes; /* -XX:MaxRAM, which the percentage then refers to */
    uint64_t initial_heap_bytes;
    uint64_t initial_heap_ppm;
    uint64_t soft_heap_bytes; /* -XX:SoftMaxHeapSize */
    uint64_t direct_bytes;
    uint64_t metaspace_bytes;
    uint64_t cpus;
    bool shared_heap;     /* ZGC keeps its heap in shared memory, where the guard cannot tell whose it is */
    bool tunes_collector; /* another collector than G1, or a ratio of free heap */
    bool sets_cache;      /* the budget of Tika's cache */
} JvmSizes;

typedef enum {
    MODE_PER_CLIENT, /* a fork for each client */
    MODE_SHARED,     /* a fork for each pool */
    MODE_WATCHDOG,   /* Tika 3: one child that serves and parses, beside an idle parent */
} Mode;

/* What differs between the modes. */
typedef struct {
    const char *name;        /* in the JSON */
    const char *parent_noun; /* what people call the first JVM */
    const char *fork_noun;   /* and the JVMs that parse */
    bool has_pool;           /* clients are counted, and need cores; else a fork takes every request that comes */
    bool parent_relays;      /* it holds each request and result; else it is idle, and has a fixed budget */
    bool forks_inherit;      /* forks are sized by what they inherit of parent.args, and have no argfile */
} ModeFacts;

extern const ModeFacts MODES[];

typedef struct {
    Mode mode;
    uint64_t pools;   /* at least 1; in Tika 3, the servers: one for each port */
    bool no_watchdog; /* Tika 3 with -noFork: the first JVM is the server */
    uint64_t num_clients;

    bool has_payload_limits; /* this Tika knows the next two, and the user's values could be read */
    uint64_t max_payload_bytes;
    uint64_t max_inline_bytes; /* plus one, as 0 is a value */

    bool cache_follows_heap; /* a fork's cache may take a part of its -Xmx, and the user has set no budget */

    JvmSizes fork;
    uint64_t parent_soft_heap_bytes;

    /* A JVM does not start with a heap below its -Xms or its soft maximum. These come after our argfiles, so they
     * cannot be lowered, and the heap must make way. */
    uint64_t fork_floor_bytes;
    uint64_t parent_floor_bytes;
} Workload;

typedef struct {
    bool set;
    uint64_t bytes;
    uint64_t ppm; /* of the limit */
} Reserve;

typedef struct {
    uint64_t num_clients;
    uint64_t max_clients;
    uint64_t cpus_per_fork;
    uint64_t min_heap_bytes;
    uint64_t max_heap_bytes;
    uint64_t parent_heap_bytes;
    uint64_t external_bytes;      /* for each client */
    uint64_t fork_off_heap_bytes; /* what the JVM options allow beyond the usual overhead */
    uint64_t parent_off_heap_bytes;
    Reserve reserve;
    bool guard;
    bool gate;
    bool shared_server; /* the plan may choose that mode */
    bool fixed_heaps;
} Policy;

/* Where the limits are set, so that a fix can name the setting. */
typedef enum { PLATFORM_UNKNOWN, PLATFORM_KUBERNETES, PLATFORM_DOCKER, PLATFORM_SYSTEMD } Platform;

/* Memory that the sizer infers a use for, and that no option asks it to budget. */
typedef struct {
    uint64_t ocr_bytes; /* for each client */
    uint64_t fork_off_heap_bytes;
    uint64_t parent_off_heap_bytes;
} Charges;

typedef struct {
    Limits limits;
    Workload workload;
    Policy policy;
    Charges unbudgeted; /* left out of the policy, for want of room */
    Platform platform;
    bool guard_blind;    /* it was asked for, and cannot do its work */
    bool guard_possible; /* the command takes --guard as it is */
} Request;

/* What a set of JVMs adds up to with every heap full. */
typedef struct {
    uint64_t memory_bytes; /* what it must fit in */
    uint64_t heaps_bytes;
    uint64_t parent_overhead_bytes;
    uint64_t fork_off_heap_bytes;
    uint64_t parent_off_heap_bytes;
    uint64_t external_bytes;
    uint64_t reserve_bytes;
    uint64_t total_bytes;
} Budget;

/* What a running parent cannot change. */
typedef struct {
    Mode mode;
    uint64_t pools;
    uint64_t num_clients; /* in each pool */
    uint64_t parent_heap_bytes;
} Shape;

typedef enum { BOUND_BY_CPU, BOUND_BY_MEMORY, BOUND_BY_USER } BoundBy;

typedef struct {
    /* What was planned for, which is less than what is usable where there is no limit. */
    uint64_t millicores;
    uint64_t cores;
    uint64_t memory_bytes;

    Shape shape;
    BoundBy bound_by;
    uint64_t fork_cpus;
    uint64_t fork_heap_bytes; /* assured, as the parent's is: all can fill theirs at once */
    uint64_t fork_initial_heap_bytes;

    /* What it takes to start a JVM whose user has set -XX:SoftMaxHeapSize. */
    uint64_t fork_soft_heap_bytes;
    uint64_t parent_soft_heap_bytes;

    uint64_t fork_cache_bytes; /* 0 leaves it to Tika */
    bool thrifty_forks;        /* they keep little of their heap free */

    /* pipes.maxIpcPayloadBytes and pipes.maxInlineBytes, ours or the user's. 0 where Tika has no such limits. */
    uint64_t max_payload_bytes;
    uint64_t max_inline_bytes;

    /* The -Xmx that is written. Only an elastic heap has a ceiling above what is assured. */
    uint64_t fork_ceiling_bytes;
    uint64_t parent_ceiling_bytes;
    bool elastic;        /* the guard answers for what the heaps take beyond that */
    uint64_t trip_bytes; /* 0 without the guard */

    /* What plan_account() derives from the above. */
    Shape sized; /* see shape_to_size() */
    uint64_t forks;
    Budget budget;
    bool fits;
} Plan;

/* The names that the JSON uses. */
const char *source_name(Source source);
const char *limit_state_name(LimitState state);

/* "cpu" or "memory", as Kubernetes spells them. */
const char *resource_name(Resource resource);

/* A limit that an option states. */
Limit limit_stated(uint64_t amount, const char *option);

/* The heap that these options give where Java sees `visible_bytes`, or 0 if they say nothing of it. */
uint64_t jvm_sizes_heap(const JvmSizes *sizes, uint64_t visible_bytes);

/* What people call the first JVM, and the JVMs that parse. */
const char *parent_noun(Mode mode);
const char *fork_noun(Mode mode);

uint64_t cores_beside_parent(uint64_t cores);

uint64_t shape_clients(Shape shape);
uint64_t shape_forks(Shape shape);
bool shape_equal(Shape a, Shape b);

/* Behind the gate, a document that its neighbours in a shared fork leave too little runs again alone. So such a fork
 * needs only the memory and the cores of a fork with one client. Any other shape is sized as it is. */
Shape shape_to_size(const Policy *policy, Shape shape);
