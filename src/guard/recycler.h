/* --recycle-forks: ends oversized forks one at a time, so that Tika starts them again at the new size. */
#pragma once

#include "live/activity.h"
#include "live/tika.h"

/* Between two looks at the forks. A busy fork shows itself ten times a second. */
enum { RECYCLE_STEP_MS = 400 };

typedef struct {
    uint64_t needed_since_ms; /* 0 while nothing is to be done */
    uint64_t sampled_ms;
    Activity *samples;
    size_t sample_count;
    Member ending;
    uint64_t signalled_ms;
    bool refused; /* the kernel would not let us signal */
} Recycler;

/* Takes the next step for a Tika that does not fit. Returns whether to call again in RECYCLE_STEP_MS. */
bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, uint64_t grace_ms);

/* For a Tika that fits, or has gone. */
void recycler_reset(Recycler *recycler);
