#include "daemon/api_poller.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "daemon/sources.h"

enum {
    EXCHANGE_MS = 10000,
    LEAST_GAP_MS = 1000, /* between the starts of two exchanges, however much changes */
    MAX_BACKOFF_MS = 300000,
    MAX_WAITING_BACKOFF_MS = 15000, /* while Tika waits for its first plan */
    MAX_DOUBLINGS = 16,
};

static void run_exchange(ApiPoller *poller) {
    Exchange *exchange = poller->exchange;
    /* The lock must not outlive a killed daemon, nor the child a resolver that ignores the deadline. */
    directory_close(&poller->state->directory);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(EXCHANGE_MS / MS_PER_SECOND * 2);

    /* The findings from before the first answer may be ones that it settles. */
    bool informed = exchange->report.pod.spec.answered;
    uint64_t deadline_ms = poller->started_ms + EXCHANGE_MS;
    if (api_get_pod(&exchange->report, poller->settings, deadline_ms) == 0 && informed)
        api_post_events(&exchange->report, poller->settings, &exchange->posted, poller->news, deadline_ms);
    exchange->finished = true;
}

static void reap(ApiPoller *poller) {
    if (poller->child > 0) {
        kill(poller->child, SIGKILL);
        waitpid(poller->child, NULL, 0);
    }
    poller->child = 0;
    poller->hangup = sd_event_source_unref(poller->hangup);
}

static uint64_t next_delay_ms(const ApiPoller *poller) {
    uint64_t interval_ms = poller->settings->interval_ms;
    if (poller->failures == 0)
        return interval_ms;
    uint64_t factor = UINT64_C(1) << min_u64(poller->failures - 1, MAX_DOUBLINGS);
    if (!poller->state->published)
        return min_u64(min_u64(interval_ms, LEAST_GAP_MS) * factor, MAX_WAITING_BACKOFF_MS);
    return min_u64(min_u64(interval_ms, EXCHANGE_MS) * factor, MAX_BACKOFF_MS);
}

static void finish(ApiPoller *poller, int cause) {
    ApiReport *report = &poller->state->gather.api;
    reap(poller);
    if (poller->exchange->finished) {
        *report = poller->exchange->report;
        poller->posted = poller->exchange->posted;
    } else {
        report->stale = true;
        error_system(&report->error, cause, "the request did not finish");
    }
    poller->failures = report->stale ? poller->failures + 1 : 0;
    timer_set(poller->timer, next_delay_ms(poller));
    poller->on_answer(poller->context);
}

static int on_hangup(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)fd, (void)events;
    finish(context, -ECANCELED);
    return 0;
}

/* Returns the pipe's other end, for the child to hold. */
static int await_hangup(ApiPoller *poller) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    int r =
        sd_event_add_io(sd_event_source_get_event(poller->timer), &poller->hangup, ends[0], EPOLLIN, on_hangup, poller);
    if (r < 0) {
        close(ends[0]);
        close(ends[1]);
        return r;
    }
    sd_event_source_set_io_fd_own(poller->hangup, true);
    return ends[1];
}

static int start_child(ApiPoller *poller) {
    AUTO_CLOSE int child_end = await_hangup(poller);
    if (child_end < 0)
        return child_end;
    poller->child = fork();
    if (poller->child == 0) {
        run_exchange(poller);
        _exit(0);
    }
    return poller->child < 0 ? -errno : 0;
}

static int on_time(sd_event_source *source, uint64_t now_us, void *context) {
    (void)source, (void)now_us;
    ApiPoller *poller = context;
    poller->started_ms = clock_ms(CLOCK_MONOTONIC);
    *poller->exchange = (Exchange){.report = poller->state->gather.api, .posted = poller->posted};
    int r = start_child(poller);
    if (r < 0)
        finish(poller, r);
    return 0;
}

int api_poller_start(ApiPoller *poller, sd_event *event) {
    void *shared = mmap(NULL, sizeof(Exchange), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -errno;
    poller->exchange = shared;
    int r = timer_new(event, &poller->timer, on_time, poller);
    if (r >= 0)
        timer_set(poller->timer, 0);
    return r;
}

void api_poller_nudge(ApiPoller *poller, bool limits_changed) {
    const ApiReport *report = &poller->state->gather.api;
    bool due = events_due(&poller->posted, poller->news);
    if (!poller->timer || poller->child || *report->error.text || !(due || limits_changed))
        return;
    uint64_t gap_ms = min_u64(LEAST_GAP_MS, poller->settings->interval_ms);
    uint64_t elapsed_ms = clock_ms(CLOCK_MONOTONIC) - poller->started_ms;
    timer_set(poller->timer, gap_ms - min_u64(elapsed_ms, gap_ms));
}

void api_poller_free(ApiPoller *poller) {
    reap(poller);
    sd_event_source_unref(poller->timer);
    if (poller->exchange)
        munmap(poller->exchange, sizeof(Exchange));
    *poller = (ApiPoller){0};
}
