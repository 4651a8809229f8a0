#include "guard/peaks.h"

/* An idle JVM creeps up by less, which must not wake the owner. */
#define STEP_BYTES (4 * MIB)

static bool raise_to(uint64_t *peak_bytes, uint64_t bytes) {
    bool news = bytes / STEP_BYTES > *peak_bytes / STEP_BYTES;
    *peak_bytes = max_u64(*peak_bytes, bytes);
    return news;
}

static bool is_of(const ForkPeak *peak, const Member *member) {
    return member && member->process.pid == peak->pid && member->process.start_ticks == peak->start_ticks;
}

bool peaks_raise(Peaks *peaks, const Tree *tree, uint64_t used_bytes) {
    bool news = tree_parent(tree) && raise_to(&peaks->used_bytes, used_bytes);
    for (const Member *member = tree->members; member < tree->members + tree->count; member++) {
        if (member->part != PART_FORK)
            continue;
        size_t i = 0;
        while (i < peaks->count && !is_of(&peaks->forks[i], member))
            i++;
        if (i == MAX_WATCHED_FORKS)
            continue;
        if (i == peaks->count) {
            peaks->forks[peaks->count++] =
                (ForkPeak){.pid = member->process.pid, .start_ticks = member->process.start_ticks};
            news = true;
        }
        if (raise_to(&peaks->forks[i].bytes, tree_fork_bytes(tree, member)))
            news = true;
    }
    return news;
}

void peaks_prune(Peaks *peaks, const Tree *tree) {
    size_t kept = 0;
    for (size_t i = 0; i < peaks->count; i++)
        if (is_of(&peaks->forks[i], tree_find(tree, peaks->forks[i].pid)))
            peaks->forks[kept++] = peaks->forks[i];
    peaks->count = kept;
}
