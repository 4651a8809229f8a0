/* Whether a process is at work, and whether a fork is idle or stuck, told from outside. */
#pragma once

#include "guard/tree.h"
#include "plan/model.h"

enum {
    ACTIVITY_SAMPLE_MS = 400, /* a busy fork shows itself ten times a second */
    LONGEST_START_MS = 60000, /* Tika waits this long for one to start */
};

/* The one measure of work: a process is active when it uses more CPU than the timers of an idle JVM do. */
typedef struct {
    uint64_t sampled_ms;
    uint64_t idle_ticks; /* the most that its count of ticks could be, had it been idle since it was last active */
    uint64_t last_active_ms;
} CpuUse;

/* Takes a count of CPU ticks, at any interval. Returns the milliseconds of work since it was last active, or 0. */
uint64_t cpu_use_update(CpuUse *use, uint64_t ticks, uint64_t now_ms);

static inline bool cpu_use_is_active(const CpuUse *use) {
    return use->sampled_ms < use->last_active_ms + ACTIVITY_SAMPLE_MS;
}

/* The main thread of a per-client fork polls while it has a document, even one that only waits, and otherwise sleeps.
 */
typedef struct {
    pid_t id;
    uint64_t wakeups;
    uint64_t woke_after_ms; /* it last woke between these two looks */
    uint64_t woke_ms;
    uint64_t awake_since_ms; /* when its last long sleep was seen to have ended */
    uint64_t slept_since_ms; /* that sleep began no earlier */
} MainThread;

/* A time in which a JVM has done nothing but collect garbage. */
typedef struct {
    uint64_t began_ms;
    uint64_t began_ticks;  /* the JVM's CPU by then */
    uint64_t began_ran_ms; /* its collector's */
    uint64_t checked_ms;
    uint64_t runnable_ms; /* for how long the collector had run or waited for a CPU, at that check */
} Thrashing;

typedef struct {
    bool begun;         /* it has a thread that takes documents */
    bool quiet;         /* neither it nor a child, such as tesseract, is active */
    bool busy;          /* it is not quiet, or it has a document that waits for something */
    uint64_t worked_ms; /* of CPU, since it has begun */
    CpuUse cpu;         /* with its children */
    MainThread main;
    Thrashing thrashing;
} Activity;

void activity_update(Activity *activity, const char *root, const Tree *tree, const Member *fork, Mode mode,
                     uint64_t now_ms);

/* For a per-client fork that ended at `gone_ms`: for how long it had been busy, or had been idle. */
uint64_t activity_busy_ms(const Activity *activity, uint64_t gone_ms);
uint64_t activity_idle_ms(const Activity *activity, uint64_t gone_ms);

/* Whether a JVM that holds so many bytes can no longer work. `failed_ms` is when it threw OutOfMemoryError, or 0. */
bool activity_is_stuck(const Activity *activity, uint64_t bytes, uint64_t failed_ms);
