#include "daemon/daemon.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "daemon/api_poller.h"
#include "daemon/inotify.h"
#include "daemon/recycler.h"
#include "daemon/timer.h"

/* A read that fails in the middle of someone's change is tried once more before anything is said. */
enum { SECOND_LOOK_MS = 100, MAX_REREADS = 3 };

typedef struct {
    Sizer *sizer;
    sd_event *event;
    sd_event_source *poll;
    Inotify inotify;
    ApiPoller api;
    Recycler recycler;

    bool ready;
    bool read_failed;
    Error reload_error;    /* empty unless the last SIGHUP failed */
    uint64_t memory_bytes; /* of the last plan */
    uint64_t peak_bytes;   /* the largest total that a JVM still running may have been sized for */
    Error *fatal;
} Daemon;

/* A path that becomes watched only after it was read may have changed in between. */
static int gather(Daemon *daemon, Error *error) {
    Sizer *sizer = daemon->sizer;
    int r = sources_read(&sizer->sources, sizer->settings, error);
    for (int i = 0; inotify_follow(&daemon->inotify, &sizer->sources.watch_paths) && i < MAX_REREADS; i++)
        r = sources_read(&sizer->sources, sizer->settings, error);
    return r;
}

static void review_self(const Daemon *daemon, const Error *read_error) {
    Findings *findings = &daemon->sizer->findings;
    if (read_error)
        RAISE(findings, FINDING_LIMIT_UNREADABLE, read_error->text);
    if (*daemon->reload_error.text)
        RAISE(findings, FINDING_RELOAD_FAILED, daemon->reload_error.text);
    if (daemon->inotify.failure)
        RAISE(findings, FINDING_POLLING_ONLY,
              daemon->inotify.failure == -ENOSPC ? "no watches are left" : strerror(-daemon->inotify.failure));
}

/* Without --pid nothing tells when the old forks are gone, so this is said at each shrink and never stands. */
static void announce_blind_shrink(Daemon *daemon) {
    const Plan *plan = &daemon->sizer->plan;
    if (!settings_follow_tika(daemon->sizer->settings) && plan->memory_bytes < daemon->memory_bytes &&
        plan->memory_bytes < daemon->peak_bytes) {
        AUTO(findings_free) Findings once = {0};
        RAISE(&once, FINDING_RESTART_NEEDED, "JVMs that started before this shrink", label_mib(daemon->peak_bytes).text,
              label_mib(plan->memory_bytes).text, "restart Tika, or run watch with --pid auto --recycle-forks");
        announce_findings(&(Announced){0}, &once, plan);
    }
    daemon->memory_bytes = plan->memory_bytes;
    daemon->peak_bytes = max_u64(daemon->peak_bytes, plan->total_bytes);
}

static void announce(Daemon *daemon) {
    Sizer *sizer = daemon->sizer;
    announce_findings(&sizer->announced, &sizer->findings, sizer->sources.known ? &sizer->plan : NULL);
}

static void stop(Daemon *daemon, int result, const Error *error) {
    *daemon->fatal = *error;
    sd_event_exit(daemon->event, result);
}

static void wait_for_api(Daemon *daemon) {
    const Error *failure = &daemon->sizer->sources.api.error;
    if (*failure->text)
        RAISE(&daemon->sizer->findings, FINDING_API_UNAVAILABLE, failure->text);
    announce(daemon);
}

static void publish(Daemon *daemon) {
    Sizer *sizer = daemon->sizer;
    Error error = {0};
    if (!daemon->ready && sizer->settings->strict && findings_are_serious(&sizer->findings)) {
        announce(daemon);
        stop(daemon, 1, &error);
        return;
    }
    int r = sizer_publish(sizer, &error);
    if (r < 0 && !daemon->ready) {
        stop(daemon, r, &error);
        return;
    }
    if (r < 0)
        RAISE(&sizer->findings, FINDING_WRITE_FAILED, error.text);
    bool news = r == 0 && announce_plan(&sizer->announced, &sizer->plan, &sizer->request.limits);
    announce(daemon);
    announce_blind_shrink(daemon);
    if (news)
        sd_notifyf(0, "%sSTATUS=%s", daemon->ready ? "" : "READY=1\n", sizer->announced.plan_line);
    daemon->ready = true;
}

static void update(Daemon *daemon, bool limits_changed) {
    Sizer *sizer = daemon->sizer;
    Error error = {0};
    int r = gather(daemon, &error);
    bool failed = r < 0 || *sizer->sources.tika_error.text;
    bool look_again = failed && !daemon->read_failed && daemon->ready;
    daemon->read_failed = failed;
    timer_set(daemon->poll,
              look_again ? min_u64(SECOND_LOOK_MS, sizer->settings->interval_ms) : sizer->settings->interval_ms);

    if (r == -EAGAIN && !daemon->ready) {
        wait_for_api(daemon);
    } else if (r < 0 && !daemon->ready) {
        stop(daemon, r, &error);
    } else if (!look_again) {
        sizer_plan(sizer);
        review_self(daemon, r < 0 ? &error : NULL);
        publish(daemon);
        if (sizer->settings->kube_container)
            api_poller_nudge(&daemon->api, limits_changed);
        if (sizer->settings->recycle_forks && recycler_step(&daemon->recycler, sizer))
            timer_set(daemon->poll, min_u64(RECYCLE_STEP_MS, sizer->settings->interval_ms));
    }
}

static void on_change(void *context) {
    Daemon *daemon = context;
    /* A failure right after a change is as likely to be the middle of the next one. */
    daemon->read_failed = daemon->sizer->announced.standing[FINDING_LIMIT_UNREADABLE];
    update(daemon, true);
}

static void on_api_answer(void *context) {
    update(context, false);
}

static int on_poll(sd_event_source *source, uint64_t now_us, void *context) {
    (void)source, (void)now_us;
    update(context, false);
    return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *signal, void *context) {
    (void)source;
    Daemon *daemon = context;
    if (signal->ssi_signo != SIGHUP) {
        sd_notify(0, "STOPPING=1");
        return sd_event_exit(daemon->event, 0);
    }
    /* A pipe can be read only once, and opening it again could wait for ever. */
    Error error = {0};
    bool failed = S_ISREG(daemon->sizer->config.file.st_mode) && sizer_load_config(daemon->sizer, &error) < 0;
    daemon->reload_error = failed ? error : (Error){0};
    update(daemon, true);
    return 0;
}

static int add_signals(Daemon *daemon) {
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGTERM};
    sigset_t mask;
    sigemptyset(&mask);
    int r = 0;
    for (size_t i = 0; i < COUNT_OF(SIGNALS) && r >= 0; i++) {
        sigaddset(&mask, SIGNALS[i]);
        sigprocmask(SIG_BLOCK, &mask, NULL);
        r = sd_event_add_signal(daemon->event, NULL, SIGNALS[i], on_signal, daemon);
    }
    return r;
}

static int start(Daemon *daemon) {
    int r = sd_event_new(&daemon->event);
    daemon->inotify = (Inotify){.event = daemon->event, .on_change = on_change, .context = daemon};
    daemon->api = (ApiPoller){.sizer = daemon->sizer, .on_answer = on_api_answer, .context = daemon};
    if (r >= 0)
        r = add_signals(daemon);
    if (r >= 0)
        r = sd_event_set_watchdog(daemon->event, true);
    if (r >= 0)
        r = timer_new(daemon->event, &daemon->poll, on_poll, daemon);
    if (r >= 0 && daemon->sizer->settings->kube_container)
        r = api_poller_start(&daemon->api, daemon->event);
    return r;
}

static void daemon_free(Daemon *daemon) {
    recycler_free(&daemon->recycler);
    api_poller_free(&daemon->api);
    inotify_free(&daemon->inotify);
    sd_event_source_unref(daemon->poll);
    sd_event_unref(daemon->event);
}

int daemon_run(Sizer *sizer, Error *error) {
    AUTO(daemon_free) Daemon daemon = {.sizer = sizer, .fatal = error};
    int r = start(&daemon);
    if (r < 0)
        return error_system(error, r, "cannot start the event loop");
    update(&daemon, false);
    r = sd_event_loop(daemon.event);
    return r < 0 && !*error->text ? error_system(error, r, "the event loop failed") : r;
}
