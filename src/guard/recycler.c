#include "guard/recycler.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/label.h"
#include "base/log.h"
#include "guard/signal.h"
#include "guard/victim.h"

/* A JVM that is out of heap may never get to its shutdown hooks. */
enum { KILL_AFTER_MS = 5000 };

/* Start times are rounded down to this. */
enum { TICK_MS = 10 };

static void end_fork(Recycler *recycler, const char *root, const Candidate *fork, uint64_t now_ms) {
    pid_t pid = fork->member.process.pid;
    int r = signal_member(root, &fork->member, SIGTERM);
    if (r == 0) {
        recycler->episode.ending = fork->member;
        recycler->episode.signalled_ms = now_ms;
        recycler->first_signal_ms = recycler->first_signal_ms ?: now_ms;
        log_line(LOG_NOTICE, "recycling %s fork %d: its heap is %s, and the next gets %s", fork->idle ? "idle" : "busy",
                 pid, label_mib(fork->bytes).text, label_mib(fork->share_bytes).text);
    } else if (r != -ESRCH) {
        recycler->episode.refused = true;
        recycler->given_up = true;
        log_line(LOG_WARNING, "cannot recycle fork %d: %s; restart Tika instead", pid, strerror(-r));
    }
}

static bool may_end(const Recycler *recycler, const LiveTika *tika, const Jvm *fork) {
    bool replacement =
        recycler->first_signal_ms && process_start_ms(&fork->process) + TICK_MS > recycler->first_signal_ms;
    return live_fork_oversized(tika, fork) && !replacement && !recycler->episode.refused;
}

static bool was_idle(const Recycler *recycler, const Activity *now) {
    for (size_t i = 0; i < recycler->episode.sample_count; i++)
        if (process_same(&recycler->episode.samples[i].process, &now->process))
            return activity_idle(&recycler->episode.samples[i], now);
    return false;
}

/* Samples the oversized forks. Each is weighed by the heap that it may fill, against that of its successor. */
static Candidate *sample_forks(Recycler *recycler, const char *root, const LiveTika *tika) {
    Candidate *candidates = NULL;
    Activity *samples = NULL;
    size_t count = 0;
    for (const Jvm *fork = tika->forks; fork < tika->forks + tika->fork_count; fork++) {
        if (!may_end(recycler, tika, fork))
            continue;
        samples = array_grow(samples, count, sizeof *samples);
        samples[count] = activity_sample(root, &tika->tree, &fork->process);
        candidates = array_grow(candidates, count, sizeof *candidates);
        candidates[count] = (Candidate){
            .member = *tree_find(&tika->tree, fork->process.pid),
            .idle = was_idle(recycler, &samples[count]),
            .bytes = fork->heap_bytes,
            .share_bytes = tika->next_heap_bytes,
        };
        count++;
    }
    free(recycler->episode.samples);
    recycler->episode.samples = samples;
    recycler->episode.sample_count = count;
    return candidates;
}

static void choose(Recycler *recycler, const char *root, const LiveTika *tika, uint64_t grace_ms, uint64_t now_ms) {
    bool patient = recycler->episode.sample_count == 0 || now_ms - recycler->episode.began_ms < grace_ms;
    AUTO_FREE Candidate *candidates = sample_forks(recycler, root, tika);
    recycler->episode.sampled_ms = now_ms;
    const Candidate *victim =
        victim_choose(&(Sample){.candidates = candidates, .count = recycler->episode.sample_count, .patient = patient});
    if (victim)
        end_fork(recycler, root, victim, now_ms);
}

static bool any_to_end(const Recycler *recycler, const LiveTika *tika) {
    for (size_t i = 0; i < tika->fork_count; i++)
        if (may_end(recycler, tika, &tika->forks[i]))
            return true;
    return false;
}

bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, bool overflows, uint64_t grace_ms) {
    Episode *episode = &recycler->episode;
    uint64_t now_ms = clock_ms(CLOCK_BOOTTIME);
    if (recycler->next_heap_bytes != tika->next_heap_bytes) {
        recycler->next_heap_bytes = tika->next_heap_bytes;
        recycler->first_signal_ms = 0;
    }
    bool needed = overflows && any_to_end(recycler, tika);
    bool given_up_before = recycler->given_up;
    recycler->given_up = overflows && !needed;
    if (!needed) {
        if (!overflows || !episode->refused)
            recycler_free(recycler);
        return recycler->given_up && !given_up_before; /* once more, for the finding to say so */
    }

    episode->began_ms = episode->began_ms ?: now_ms;
    if (process_alive(root, &episode->ending.process)) {
        if (now_ms - episode->signalled_ms >= KILL_AFTER_MS)
            signal_member(root, &episode->ending, SIGKILL);
    } else if (now_ms - episode->sampled_ms >= RECYCLE_STEP_MS * 3 / 4) {
        choose(recycler, root, tika, grace_ms, now_ms);
    }
    return true;
}

void recycler_free(Recycler *recycler) {
    free(recycler->episode.samples);
    recycler->episode = (Episode){0};
}
