#include "daemon/recycler.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/quantity.h"
#include "guard/victim.h"

/* Start times are rounded down to this. */
enum { TICK_MS = 10 };

/* Not SIGTERM: Tika's shutdown hook would end the fork's tesseract first, and it could answer without that page. */
static void end_fork(Recycler *recycler, const char *root, const Candidate *fork, uint64_t now_ms) {
    pid_t pid = fork->member.process.pid;
    int r = process_signal(root, &fork->member.process, SIGKILL);
    if (r == 0) {
        recycler->episode.ending = fork->member.process;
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

/* Each oversized fork is weighed by the heap that it may fill, against that of its successor. */
static void choose(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool patient) {
    AUTO_FREE Candidate *items = NULL;
    size_t count = 0;
    for (const Jvm *jvm = tika->forks; jvm < tika->forks + tika->fork_count; jvm++) {
        const Fork *fork = sample_find_fork(sample, &jvm->process);
        if (!fork || !may_end(recycler, tika, jvm))
            continue;
        items = array_grow(items, count, sizeof *items);
        items[count++] = (Candidate){
            .member = {.process = jvm->process, .role = ROLE_FORK},
            .idle = fork->activity.resting,
            .bytes = jvm->heap_bytes,
            .share_bytes = tika->next_heap_bytes,
        };
    }
    const Candidate *victim = victim_choose(&(Candidates){.items = items, .count = count, .patient = patient});
    if (victim)
        end_fork(recycler, root, victim, clock_now_ms());
}

static bool any_to_end(const Recycler *recycler, const LiveTika *tika) {
    for (size_t i = 0; i < tika->fork_count; i++)
        if (may_end(recycler, tika, &tika->forks[i]))
            return true;
    return false;
}

bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool overflows,
                   uint64_t grace_ms) {
    Episode *episode = &recycler->episode;
    uint64_t now_ms = clock_now_ms();
    if (recycler->next_heap_bytes != tika->next_heap_bytes) {
        recycler->next_heap_bytes = tika->next_heap_bytes;
        recycler->first_signal_ms = 0;
    }
    bool needed = overflows && any_to_end(recycler, tika);
    bool given_up_before = recycler->given_up;
    recycler->given_up = overflows && !needed;
    if (!needed) {
        if (!overflows || !episode->refused)
            *episode = (Episode){0};
        return recycler->given_up && !given_up_before; /* once more, for the finding to say so */
    }

    episode->began_ms = episode->began_ms ?: now_ms;
    /* It takes one step to tell which forks are idle. */
    if (process_gone(root, &episode->ending))
        choose(recycler, root, tika, sample, now_ms - episode->began_ms < max_u64(grace_ms, RECYCLE_STEP_MS));
    return true;
}
