/* Ends forks one at a time, so that Tika starts them again at the new size. */
#pragma once

#include "running/heaps.h"

enum { RECYCLE_STEP_MS = ACTIVITY_SAMPLE_MS };

/* One stretch of time in which Tika does not fit. */
typedef struct {
    uint64_t began_ms; /* 0 while there is nothing to do */
    Process ending;
    bool refused; /* the kernel would not let us signal */
} Episode;

typedef struct {
    Episode episode;
    bool given_up; /* Tika does not fit, and no fork is left that may be ended */

    /* A fork that has started since the first was ended for this heap is a replacement, whatever it seems to have. */
    uint64_t next_heap_bytes;
    uint64_t first_signal_ms; /* on CLOCK_BOOTTIME; 0 before it */

    uint64_t ceiling_bytes; /* for recycler_renew(): the next fork's, and when that last changed */
    uint64_t resized_ms;
} Recycler;

/* --recycle-forks: takes the next step, after each update. Returns whether to run it again in RECYCLE_STEP_MS. */
bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool overflows,
                   uint64_t grace_ms);

/* A fork that the gate keeps warm never exits for being idle, and so would keep its old heap after a resize. This ends
 * one such fork if it is idle and `may_end`, and returns its id or 0. */
pid_t recycler_renew(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool may_end);
