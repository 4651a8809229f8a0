/* The one sampler of a running Tika: its processes, their memory, their activity and their ends.
 *
 * The guard runs it many times a second. Without a guard, the daemon or a command runs it when it needs to know. */
#pragma once

#include "guard/activity.h"
#include "guard/gauge.h"

enum {
    MAX_SAMPLED_FORKS = 256,
    MAX_TESSERACTS = 128,
    SETTLE_MS = 1000, /* for the exit status, a JVM's event and the parent's own end to follow a fork's */
};

typedef struct {
    Scope scope;
    char cgroup[ORIGIN_SIZE]; /* the directory of the cgroup that enforces the limit, or "" */
    bool unlimited;           /* the machine's memory is then all that bounds Tika */
    Mode mode;
} Target;

/* A JVM and its memory. */
typedef struct {
    Process process;
    Program program;
    uint64_t bytes; /* with its children */
    uint64_t children_bytes;
    uint64_t peak_bytes;
    uint64_t high_water_bytes; /* the JVM's alone */
} Weight;

typedef enum { POOL_SYNC, POOL_ASYNC, POOL_EITHER } Pool;

typedef struct {
    Weight weight;
    Process parent;
    uint64_t slot;
    int client_id; /* as Tika's log has it, or -1 */
    Pool pool;     /* if Tika has two */
    Activity activity;
    int pidfd;        /* the sampler's own */
    bool killed;      /* by the guard, for its memory */
    bool stuck;       /* the guard ended it, as it could no longer work */
    uint64_t gone_ms; /* 0 while it runs */
    int status;       /* as wait() gives it, or EXIT_STATUS_UNKNOWN */
} Fork;

/* A tesseract that runs under a stand-in, with any wrapper around it. */
typedef struct {
    pid_t stand_in;
    uint64_t bytes;
    uint64_t cpu_ticks;
} Tesseract;

/* What the daemon learns of the tree. It is plain data, so that it can cross a socket. */
typedef struct {
    uint64_t taken_ms;
    bool alive; /* Tika runs, or a program that may yet start it */
    Use use;
    uint64_t peak_bytes;   /* since the daemon took the sample before */
    uint64_t kernel_kills; /* in Tika's cgroup, since sampling began */
    Weight parent;         /* its pid is 0 while none runs */
    uint64_t unqueued_ms;  /* when Tika was last seen to run a tesseract with no stand-in */
    size_t tesseract_count;
    Tesseract tesseracts[MAX_TESSERACTS];
    size_t fork_count;
    Fork forks[MAX_SAMPLED_FORKS]; /* with those that have ended, until sample_drop_settled() */
} Sample;

typedef struct {
    const char *root;
    int events; /* readable once a fork has ended */
    Tree tree;
    Gauge gauge;
    uint64_t thorough_ms;
    uint64_t cgroup_hash;
    uint64_t oom_kills; /* that cgroup's count at the last look */
    bool news;          /* Tika or a fork has come or gone since the caller cleared this */
    Sample sample;
} Sampler;

/* A new sampler, which goes on from an `earlier` sample if that is given. */
Sampler *sampler_new(const char *root, const Sample *earlier);
void sampler_free(Sampler **pointer);

/* A quick look weighs the processes, and turns thorough by itself every ACTIVITY_SAMPLE_MS. */
typedef enum { LOOK_QUICK, LOOK_THOROUGH } Look;
void sampler_look(Sampler *sampler, const Target *target, Look look);

/* How many of its bytes are in use. */
size_t sample_size(const Sample *sample);

/* The fork that is this process, or NULL. */
const Fork *sample_find_fork(const Sample *sample, const Process *process);

/* Whether it has ended, and nothing more will be learnt of that. */
bool sample_has_settled(const Sample *sample, const Fork *fork);
void sample_drop_settled(Sample *sample);

/* When the next end settles, or NEVER. */
uint64_t sample_settles_ms(const Sample *sample);

/* Whether it is Tika 3's, whose fork is the server. */
bool sample_has_watchdog(const Sample *sample);
