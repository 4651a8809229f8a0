#include "guard/victim.h"

static int64_t excess_bytes(const Candidate *fork) {
    return (int64_t)fork->bytes - (int64_t)fork->share_bytes;
}

static const Candidate *furthest_above_share(const Sample *sample, bool only_idle) {
    const Candidate *found = NULL;
    for (const Candidate *fork = sample->candidates; fork < sample->candidates + sample->count; fork++)
        if (!fork->spared && (fork->idle || !only_idle) && (!found || excess_bytes(fork) > excess_bytes(found)))
            found = fork;
    return found;
}

const Candidate *victim_choose(const Sample *sample) {
    const Candidate *idle = furthest_above_share(sample, true);
    if (idle && excess_bytes(idle) > 0)
        return idle;
    return sample->patient ? NULL : furthest_above_share(sample, false);
}
