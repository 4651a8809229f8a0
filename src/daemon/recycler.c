#include "daemon/recycler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/label.h"
#include "base/log.h"

/* A JVM that is out of heap may never get to its shutdown hooks. */
enum { KILL_AFTER_MS = 5000 };

/* An open /proc/PID is a pidfd. What is verified after opening it holds for the process that gets the signal. */
static int signal_fork(const char *root, const Process *parent, const Process *fork, int signal) {
    AUTO_FREE char *path = process_dir(root, fork->pid);
    AUTO_CLOSE int pidfd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(java_free) Java java = {0};
    Process now = {0};
    if (pidfd < 0 || java_read(root, fork, &java) < 0 || java.role != ROLE_FORK ||
        process_read(root, fork->pid, &now) < 0 || !process_same(&now, fork) || now.parent_pid != parent->pid ||
        !process_alive(root, parent))
        return -ESRCH;
    return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? -errno : 0;
}

static void end_fork(Recycler *recycler, const Sizer *sizer, const Jvm *fork, bool idle, uint64_t now_ms) {
    int r = signal_fork(sizer->settings->root, &sizer->running.tika.process, &fork->process, SIGTERM);
    if (r == 0) {
        recycler->ending = fork->process;
        recycler->signalled_ms = now_ms;
        log_line(LOG_NOTICE, "recycling %s fork %d: its heap is %s, and the next gets %s", idle ? "idle" : "busy",
                 fork->process.pid, label_mib(fork->heap_bytes).text, label_mib(sizer->running.next_heap_bytes).text);
    } else if (r != -ESRCH) {
        recycler->refused = true;
        log_line(LOG_WARNING, "cannot recycle fork %d: %s; restart Tika instead", fork->process.pid, strerror(-r));
    }
}

static bool was_idle(const Recycler *recycler, const Activity *now) {
    for (size_t i = 0; i < recycler->sample_count; i++)
        if (process_same(&recycler->samples[i].process, &now->process))
            return activity_idle(&recycler->samples[i], now);
    return false;
}

/* Samples the oversized forks, and ends one that was idle since the last sample, or any once the grace is over. */
static void choose(Recycler *recycler, const Sizer *sizer, uint64_t now_ms) {
    const Running *running = &sizer->running;
    AUTO(process_table_free) ProcessTable processes = process_table_read(sizer->settings->root);
    Activity *samples = NULL;
    size_t count = 0;
    const Jvm *idle = NULL;
    const Jvm *busy = NULL;
    for (const Jvm *fork = running->forks; fork < running->forks + running->fork_count; fork++) {
        if (!running_fork_oversized(running, fork))
            continue;
        samples = array_grow(samples, count, sizeof *samples);
        samples[count] = activity_sample(sizer->settings->root, &processes, &fork->process);
        *(was_idle(recycler, &samples[count++]) ? &idle : &busy) = fork;
    }
    bool grace_over =
        recycler->sample_count > 0 && now_ms - recycler->needed_since_ms >= sizer->settings->recycle_grace_ms;
    free(recycler->samples);
    recycler->samples = samples;
    recycler->sample_count = count;
    recycler->sampled_ms = now_ms;
    if (idle || (busy && grace_over))
        end_fork(recycler, sizer, idle ?: busy, idle, now_ms);
}

static bool needed(const Sizer *sizer) {
    const Running *running = &sizer->running;
    bool overflows = findings_have(&sizer->findings, FINDING_RESTART_NEEDED);
    for (size_t i = 0; overflows && i < running->fork_count; i++)
        if (running_fork_oversized(running, &running->forks[i]))
            return true;
    return false;
}

bool recycler_step(Recycler *recycler, const Sizer *sizer) {
    const char *root = sizer->settings->root;
    uint64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    if (!needed(sizer)) {
        recycler_free(recycler);
        return false;
    }
    if (recycler->refused)
        return false;
    recycler->needed_since_ms = recycler->needed_since_ms ?: now_ms;

    if (process_alive(root, &recycler->ending)) {
        if (now_ms - recycler->signalled_ms >= KILL_AFTER_MS)
            signal_fork(root, &sizer->running.tika.process, &recycler->ending, SIGKILL);
    } else if (now_ms - recycler->sampled_ms >= RECYCLE_STEP_MS * 3 / 4) {
        choose(recycler, sizer, now_ms);
    }
    return true;
}

void recycler_free(Recycler *recycler) {
    free(recycler->samples);
    *recycler = (Recycler){0};
}
