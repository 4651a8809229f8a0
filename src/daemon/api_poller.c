#include "daemon/api_poller.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"

enum {
    EXCHANGE_MS = 10000,
    LEAST_GAP_MS = 1000, /* between the starts of two exchanges, however much changes */
    MAX_BACKOFF_MS = 300000,
    MAX_WAITING_BACKOFF_MS = 15000, /* while Tika waits for its first plan */
    MAX_DOUBLINGS = 16,
};

static void run_exchange(const ApiPoller *poller) {
    Exchange *exchange = poller->exchange;
    /* The lock must not outlive a killed daemon, nor the child a resolver that ignores the deadline. */
    descriptors_close_all_but(NULL, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(EXCHANGE_MS / MS_PER_SECOND * 2);

    /* The findings from before the first answer may be ones that it settles. */
    bool informed = exchange->report.pod.spec.answered;
    uint64_t deadline_ms = poller->started_ms + EXCHANGE_MS;
    if (api_get_pod(&exchange->report, poller->kube, deadline_ms) == 0 && informed)
        events_post(&exchange->report, poller->kube, &exchange->posted, poller->news, deadline_ms);
    exchange->finished = true;
}

static int start_exchange(ApiPoller *poller) {
    poller->started_ms = clock_now_ms();
    poller->due_ms = NEVER;
    void *shared = mmap(NULL, sizeof(Exchange), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -errno;
    poller->exchange = shared;
    *poller->exchange = (Exchange){.report = *poller->report, .posted = poller->posted};
    pid_t child = fork();
    if (child == 0) {
        run_exchange(poller);
        _exit(0);
    }
    poller->child = child < 0 ? 0 : child;
    return child < 0 ? -errno : 0;
}

static uint64_t next_delay_ms(const ApiPoller *poller, bool tika_waits) {
    if (poller->failures == 0)
        return poller->interval_ms;
    uint64_t factor = UINT64_C(1) << min_u64(poller->failures - 1, MAX_DOUBLINGS);
    if (tika_waits)
        return min_u64(min_u64(poller->interval_ms, LEAST_GAP_MS) * factor, MAX_WAITING_BACKOFF_MS);
    return min_u64(min_u64(poller->interval_ms, EXCHANGE_MS) * factor, MAX_BACKOFF_MS);
}

bool api_poller_step(ApiPoller *poller, bool tika_waits) {
    int r = clock_now_ms() >= poller->due_ms ? start_exchange(poller) : 0;
    if (r == 0 && (!poller->child || waitpid(poller->child, NULL, WNOHANG) == 0))
        return false;

    if (poller->exchange && poller->exchange->finished) {
        *poller->report = poller->exchange->report;
        poller->posted = poller->exchange->posted;
    } else {
        poller->report->stale = true;
        error_system(&poller->report->error, r ?: -ECANCELED, "the request did not finish");
    }
    poller->child = 0;
    api_poller_free(poller);
    poller->failures = poller->report->stale ? poller->failures + 1 : 0;
    poller->due_ms = clock_now_ms() + next_delay_ms(poller, tika_waits);
    return true;
}

void api_poller_nudge(ApiPoller *poller, bool limits_changed) {
    bool due = events_due(&poller->posted, poller->news);
    if (poller->due_ms != NEVER && !*poller->report->error.text && (due || limits_changed))
        poller->due_ms = poller->started_ms + min_u64(LEAST_GAP_MS, poller->interval_ms);
}

void api_poller_free(ApiPoller *poller) {
    if (poller->child) {
        kill(poller->child, SIGKILL);
        waitpid(poller->child, NULL, 0);
    }
    if (poller->exchange)
        munmap(poller->exchange, sizeof(Exchange));
    poller->child = 0;
    poller->exchange = NULL;
}
