/* --recycle-forks: ends oversized forks one at a time, so that Tika starts them again at the new size. */
#pragma once

#include "live/activity.h"
#include "sizer/sizer.h"

/* Between two looks at the forks. A busy fork shows itself ten times a second. */
enum { RECYCLE_STEP_MS = 400 };

typedef struct {
    uint64_t needed_since_ms; /* 0 while nothing is to be done */
    uint64_t sampled_ms;
    Activity *samples;
    size_t sample_count;
    Process ending;
    uint64_t signalled_ms;
    bool refused; /* the kernel would not let us signal */
} Recycler;

/* Takes the next step, after the sizer has published. Returns whether to call again in RECYCLE_STEP_MS. */
bool recycler_step(Recycler *recycler, const Sizer *sizer);

void recycler_free(Recycler *recycler);
