/* How the guard ends one victim: above the trip line, or when a fork is stuck. */
#pragma once

#include "guard/sampler.h"

typedef struct {
    Target target;
    uint64_t limit_bytes;
    uint64_t trip_bytes;
    uint64_t share_bytes;         /* a fork's assured heap, its overhead and its external memory */
    uint64_t fresh_bytes;         /* what a new fork holds at once */
    uint64_t growth_bytes_per_ms; /* the fastest that is plausible */
    bool two_pools;
    bool parent_parses; /* Tika 3 with -noFork */
    Process failed;     /* the last fork to throw OutOfMemoryError */
    uint64_t failed_ms;
    bool gate_waits; /* for the end of that fork, as it serves every request and no answer of it is trusted */
    uint64_t serial; /* the guard answers each config with a sample that has this number */
} GuardConfig;

typedef struct {
    uint64_t serial; /* from 1, so that a gap tells of events that were lost */
    Member victim;
    bool idle;
    bool rerun; /* its stand-in will run it again */
    bool stuck;
    Pool pool;
    uint64_t busy_ms;   /* for how long it had been at work; 0 if that is not known */
    char document[512]; /* the last file that it had opened, but for Java's own */
    uint64_t bytes;     /* with its children */
    uint64_t children;
    Use use;
    char leftovers[2048]; /* its temp files as Tika names them, each ending in a newline */
} Kill;

/* Ends one victim with all below it, after a thorough look, and fills *kill. -ESRCH when there is none to end, and
 * -EAGAIN when the one chosen could not be ended and another may be. */
int kill_process(Sampler *sampler, const GuardConfig *config, Kill *kill);

/* The same for a fork that can no longer work. */
int kill_stuck_fork(Sampler *sampler, const GuardConfig *config, Kill *kill);

/* Kills the members that are marked as ended. A victim's child may have started one more before it was stopped. */
void kill_ended_members(const Sampler *sampler);
