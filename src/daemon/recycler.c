#include "daemon/recycler.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/quantity.h"

/* Start times are rounded down to this. */
enum { TICK_MS = 10 };

static void log_recycling(const Jvm *fork, bool is_idle, uint64_t next_heap_bytes) {
    log_line(LOG_NOTICE, "recycling %s fork %d: its heap is %s, and the next gets %s", is_idle ? "idle" : "busy",
             fork->process.pid, label_mib(fork->heap_bytes).text, label_mib(next_heap_bytes).text);
}

static void end_fork(Recycler *recycler, const char *root, const Jvm *fork, bool is_idle) {
    pid_t pid = fork->process.pid;
    uint64_t now_ms = clock_now_ms();
    int r = process_kill(root, &fork->process);
    if (r == 0) {
        recycler->episode.ending = fork->process;
        recycler->first_signal_ms = recycler->first_signal_ms ?: now_ms;
        log_recycling(fork, is_idle, recycler->next_heap_bytes);
    } else if (r != -ESRCH) {
        recycler->episode.refused = true;
        recycler->given_up = true;
        log_line(LOG_WARNING, "cannot recycle fork %d: %s; restart Tika instead", pid, strerror(-r));
    }
}

static bool may_recycle(const Recycler *recycler, const LiveTika *tika, const Jvm *fork) {
    bool replacement =
        recycler->first_signal_ms && process_start_ms(&fork->process) + TICK_MS > recycler->first_signal_ms;
    return live_fork_oversized(tika, fork) && !replacement && !recycler->episode.refused;
}

/* The fork with the largest heap of those that may be ended, or NULL. With a sample, only those that it shows idle. */
static const Jvm *largest_fork(const Recycler *recycler, const LiveTika *tika, const Sample *idle_in) {
    const Jvm *found = NULL;
    for (const Jvm *jvm = tika->forks; jvm < tika->forks + tika->fork_count; jvm++) {
        const Fork *fork = idle_in ? sample_find_fork(idle_in, &jvm->process) : NULL;
        bool passes = !idle_in || (fork && !fork->activity.busy);
        if (passes && may_recycle(recycler, tika, jvm) && (!found || jvm->heap_bytes > found->heap_bytes))
            found = jvm;
    }
    return found;
}

bool recycler_step(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool overflows,
                   uint64_t grace_ms) {
    Episode *episode = &recycler->episode;
    uint64_t now_ms = clock_now_ms();
    if (recycler->next_heap_bytes != tika->next_heap_bytes) {
        recycler->next_heap_bytes = tika->next_heap_bytes;
        recycler->first_signal_ms = 0;
    }
    const Jvm *largest = largest_fork(recycler, tika, NULL);
    bool needed = overflows && largest;
    bool given_up_before = recycler->given_up;
    recycler->given_up = overflows && !needed;
    if (!needed) {
        if (!overflows || !episode->refused)
            *episode = (Episode){0};
        return recycler->given_up && !given_up_before; /* once more, for the finding to say so */
    }

    episode->began_ms = episode->began_ms ?: now_ms;
    const Jvm *idle = largest_fork(recycler, tika, sample);
    /* It takes one step to tell which forks are idle. */
    bool grace_is_over = now_ms - episode->began_ms >= max_u64(grace_ms, RECYCLE_STEP_MS);
    if ((idle || grace_is_over) && process_gone(root, &episode->ending))
        end_fork(recycler, root, idle ?: largest, idle != NULL);
    return true;
}

pid_t recycler_renew(Recycler *recycler, const char *root, const LiveTika *tika, const Sample *sample, bool may_end) {
    if (recycler->ceiling_bytes && recycler->ceiling_bytes != tika->next_heap_bytes)
        recycler->resized_ms = clock_now_ms();
    recycler->ceiling_bytes = tika->next_heap_bytes;
    for (const Jvm *jvm = tika->forks; may_end && tika->wired && jvm < tika->forks + tika->fork_count; jvm++) {
        const Fork *fork = sample_find_fork(sample, &jvm->process);
        bool is_outdated =
            jvm->heap_bytes != tika->next_heap_bytes && process_start_ms(&jvm->process) < recycler->resized_ms;
        if (!is_outdated || !fork || fork->activity.busy || process_kill(root, &jvm->process) < 0)
            continue;
        log_recycling(jvm, true, tika->next_heap_bytes);
        return jvm->process.pid;
    }
    return 0;
}
