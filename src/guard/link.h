/* What the guard and its owner tell each other. Each struct is one datagram, and neither side waits to send it. */
#pragma once

#include "live/tree.h"
#include "plan/request.h"

typedef struct {
    Process top; /* Tika's parent, or the script that starts it; its pid is 0 while there is none */
    uint64_t limit_bytes;
    uint64_t trip_bytes;
    uint64_t share_bytes;         /* a fork's assured heap, its overhead and its external memory */
    uint64_t fresh_bytes;         /* what a new fork holds at once */
    uint64_t growth_bytes_per_ms; /* the fastest that is plausible */
    Mode mode;
    bool two_pools;
    bool parent_parses;       /* Tika 3 with -noFork, whose children are then those of a server */
    char cgroup[ORIGIN_SIZE]; /* the directory of the cgroup that enforces the limit, or "" */
} Order;

typedef enum {
    HOLDER_PARENT,
    HOLDER_FORKS,
    HOLDER_HELPERS,
    HOLDER_FOREIGN, /* processes in the cgroup that are not Tika's */
    HOLDER_SHARED,
    HOLDER_KERNEL,
    HOLDER_COUNT,
} Holder;

/* Memory that the kernel cannot reclaim. */
typedef struct {
    uint64_t used_bytes;
    uint64_t held_bytes[HOLDER_COUNT];
} Use;

typedef enum { BLIND_NOT, BLIND_TO_PROCESSES, BLIND_TO_CGROUP, BLIND_NO_SIGNALS } Blindness;

/* How things stand, sent when that changes. */
typedef struct {
    Blindness blindness;
    int cause;      /* a negative errno */
    pid_t tika_pid; /* the parent, or 0 */
    bool helpless;
    Use use; /* when it became helpless */
} Condition;

typedef struct {
    uint64_t serial; /* from 1, so that a gap tells of reports that were lost */
    Member victim;
    bool idle;
    uint64_t bytes; /* with its children */
    uint64_t children;
    Use use;
    char leftovers[2048]; /* its temp files as Tika names them, each ending in a newline */
} Kill;

enum { MAX_WATCHED_FORKS = 64 };

typedef struct {
    pid_t pid;
    uint64_t start_ticks;
    uint64_t bytes; /* with its children */
} ForkPeak;

/* The highest that the guard has seen, sent when a fork has started or a figure has risen. */
typedef struct {
    uint64_t used_bytes;
    size_t count;
    ForkPeak forks[MAX_WATCHED_FORKS];
} Peaks;

typedef struct {
    enum { REPORT_CONDITION, REPORT_KILL, REPORT_PEAKS } kind;
    union {
        Condition condition;
        Kill kill;
        Peaks peaks;
    };
} Report;
