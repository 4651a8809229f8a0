/* --recycle-forks: ends oversized forks one at a time, so that Tika starts them again at the new size. */
#pragma once

#include "live/activity.h"
#include "live/tika.h"

/* Between two looks at the forks. A busy fork shows itself ten times a second. */
enum { RECYCLE_STEP_MS = 400 };

/* One stretch of time in which Tika does not fit. */
typedef struct {
    uint64_t began_ms; /* 0 while there is nothing to do */
    uint64_t sampled_ms;
    Activity *samples;
    size_t sample_count;
    Member ending;
    uint64_t signalled_ms;
    bool refused; /* the kernel would not let us signal */
} Episode;

typedef struct {
    Episode episode;
    bool given_up; /* Tika does not fit, and no fork is left that may be ended */

    /* A fork that has started since the first was ended for this heap is a replacement, whatever it seems to have. */
    uint64_t next_heap_bytes;
    uint64_t first_signal_ms; /* on CLOCK_BOOTTIME; 0 before it */
} Recycler;

/* Takes the next step, after each run of the pipeline. Returns whether to run it again in RECYCLE_STEP_MS. */
bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, bool overflows, uint64_t grace_ms);

void recycler_free(Recycler *recycler);
