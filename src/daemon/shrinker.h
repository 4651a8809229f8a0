/* Asks Tika's JVMs to give back their garbage, over the socket that jcmd uses. It sends no signal, and never waits. */
#pragma once

#include <jansson.h>

#include "base/loop.h"
#include "guard/sampler.h"

typedef struct {
    uint64_t own_bytes;
    uint64_t others_bytes; /* of Tika's other JVMs */
} Held;

/* What is known of one JVM. */
typedef struct {
    Process process;
    pid_t own_pid;         /* in its own namespace */
    int fd;                /* while it collects, and else negative */
    bool is_asked;         /* and the outcome has not been weighed yet */
    bool has_answered;     /* that request */
    bool is_thrifty;       /* it has been told to keep little of its heap free */
    uint64_t last_step_ms; /* of the last request: when it was sent, then finished, then weighed */
    uint64_t gap_ms;       /* between requests. It doubles while they gain nothing. */
    Held held;             /* at that request, and its own bytes once that is weighed */
    CpuUse cpu;            /* without its children */
} Shrinkable;

typedef struct {
    Shrinkable *jvms;
    size_t count;
    bool may_tune; /* the user has left the collector alone; the caller keeps it up to date */
    int failure;   /* why the last request could not be made, as a negative errno, or 0 */
    uint64_t requests;
    uint64_t freed_bytes;
} Shrinker;

typedef enum {
    SHRINK_IF_IDLE,
    SHRINK_IF_NEAR, /* the use is near the trip line */
    SHRINK_NOW,     /* something waits for room */
} Urgency;

/* Takes the answers that have come, and asks the JVMs that are worth asking. */
void shrinker_step(Shrinker *shrinker, const char *root, const Sample *sample, Urgency urgency);

/* Whether a JVM has been asked, and no sample has shown the outcome yet. The caller should look again soon. */
bool shrinker_is_busy(const Shrinker *shrinker);

/* When a JVM last worked or collected, or 0. */
uint64_t shrinker_last_active_ms(const Shrinker *shrinker);

/* A new object, for the status. */
json_t *shrinking_to_json(const Shrinker *shrinker);

void shrinker_free(Shrinker *shrinker);
