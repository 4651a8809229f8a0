#include "daemon/daemon.h"

#include <errno.h>
#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "daemon/api_poller.h"
#include "daemon/listener.h"
#include "daemon/sources.h"
#include "guard/recycler.h"
#include "plan/review.h"

typedef struct {
    Inputs *inputs;
    State state;
    Snapshot snapshot;

    sd_event *event;
    sd_event_source *poll;
    sd_event_source *changes; /* NULL while there is no inotify instance */
    ApiPoller api;
    Listener listener;
    Recycler recycler;

    char *status;          /* as the service manager was last told */
    uint64_t memory_bytes; /* of the last plan */
    Budget largest;        /* the largest that a JVM still running may have been sized for */
    Error *fatal;
} Daemon;

/* Without --pid nothing tells when the old forks are gone, so this is said at each shrink and never stands. */
static void announce_blind_shrink(Daemon *daemon) {
    const Plan *plan = &daemon->snapshot.plan;
    const Budget *largest = &daemon->largest;
    if (!settings_follow_tika(&daemon->inputs->settings) && plan->memory_bytes < daemon->memory_bytes &&
        plan->memory_bytes < largest->total_bytes && plan->budget.heaps_bytes < largest->heaps_bytes) {
        AUTO(findings_free) Findings once = {0};
        RAISE(&once, FINDING_RESTART_NEEDED, "JVMs that started before this shrink",
              label_mib(largest->total_bytes).text, describe_memory_limit(&daemon->snapshot.request.limits).text,
              plan->shape.mode == MODE_WATCHDOG ? "restart Tika"
                                                : "restart Tika, or run watch with --pid auto --recycle-forks");
        announce_findings(&(Announced){0}, &once, plan);
    }
    daemon->memory_bytes = plan->memory_bytes;
    if (plan->budget.total_bytes > largest->total_bytes)
        daemon->largest = plan->budget;
}

static void announce_waiting(Daemon *daemon) {
    AUTO(findings_free) Findings findings = {0};
    const Error *failure = &daemon->state.gather.api.error;
    if (*failure->text)
        RAISE(&findings, FINDING_API_UNAVAILABLE, failure->text);
    announce_findings(&daemon->state.announced, &findings, NULL);
}

static void notify_manager(Daemon *daemon) {
    const char *line = daemon->state.announced.plan_line;
    if (!daemon->status || !str_equal(daemon->status, line))
        sd_notifyf(0, "%sSTATUS=%s", daemon->status ? "" : "READY=1\n", line);
    str_assign(&daemon->status, line);
}

static bool recycle(Daemon *daemon) {
    const Settings *settings = &daemon->inputs->settings;
    if (!settings->recycle_forks)
        return false;
    bool overflows = findings_have(&daemon->snapshot.findings, FINDING_RESTART_NEEDED);
    bool again =
        recycler_step(&daemon->recycler, settings->root, &daemon->snapshot.tika, overflows, settings->recycle_grace_ms);
    observer_note_recycled(&daemon->state.resident.observer, &daemon->recycler.episode.ending.process);
    daemon->state.recycling = daemon->recycler.given_up ? RECYCLING_GIVEN_UP : RECYCLING_ON;
    return again;
}

static int on_change(sd_event_source *source, int fd, uint32_t events, void *context);

static void update(Daemon *daemon, bool limits_changed) {
    Error error = {0};
    int r = pipeline_run(daemon->inputs, &daemon->state, &daemon->snapshot, &error);
    uint64_t delay_ms = pipeline_patience_ms(daemon->inputs, &daemon->state, r);
    if (r == -EAGAIN) {
        announce_waiting(daemon);
    } else if (r == RUN_DONE) {
        announce_blind_shrink(daemon);
        notify_manager(daemon);
        api_poller_nudge(&daemon->api, limits_changed);
        if (recycle(daemon))
            delay_ms = min_u64(delay_ms, RECYCLE_STEP_MS);
    } else if (r != RUN_LOOK_AGAIN) {
        *daemon->fatal = error;
        sd_event_exit(daemon->event, r);
    }
    if (!daemon->changes && daemon->state.inotify.fd >= 0)
        sd_event_add_io(daemon->event, &daemon->changes, daemon->state.inotify.fd, EPOLLIN, on_change, daemon);
    timer_set(daemon->poll, delay_ms);
}

static int on_change(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)fd, (void)events;
    Daemon *daemon = context;
    if (state_take_change(&daemon->state, &daemon->snapshot))
        update(daemon, true);
    return 0;
}

static int on_resident(sd_event_source *source, int fd, uint32_t events, void *context) {
    (void)source, (void)fd, (void)events;
    Daemon *daemon = context;
    if (resident_dispatch(&daemon->state.resident, &daemon->snapshot, &daemon->state.directory))
        update(daemon, false);
    return 0;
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
        pipeline_leave(daemon->inputs, &daemon->state, &daemon->snapshot);
        return sd_event_exit(daemon->event, 0);
    }
    /* A pipe can be read only once, and opening it again could wait for ever. */
    Error error = {0};
    findings_clear(&daemon->state.standing, FINDING_RELOAD_FAILED);
    if (S_ISREG(daemon->inputs->config.file.st_mode) && inputs_load_config(daemon->inputs, &error) < 0)
        RAISE(&daemon->state.standing, FINDING_RELOAD_FAILED, error.text);
    update(daemon, true);
    return 0;
}

static json_t *current_status(void *context) {
    Daemon *daemon = context;
    return daemon->state.published ? resident_status(&daemon->state.resident, &daemon->snapshot) : NULL;
}

static int add_signals(Daemon *daemon) {
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGTERM};
    int r = 0;
    for (size_t i = 0; i < COUNT_OF(SIGNALS) && r >= 0; i++)
        r = signal_source_add(daemon->event, SIGNALS[i], on_signal, daemon);
    return r;
}

static int start(Daemon *daemon) {
    int r = sd_event_new(&daemon->event);
    daemon->api = (ApiPoller){
        .settings = &daemon->inputs->settings,
        .state = &daemon->state,
        .news = {.findings = &daemon->snapshot.findings, .kills = &daemon->state.resident.owner.kills},
        .on_answer = on_api_answer,
        .context = daemon,
    };
    if (r >= 0)
        r = sd_event_add_io(daemon->event, NULL, daemon->state.resident.events, EPOLLIN, on_resident, daemon);
    if (r >= 0)
        r = add_signals(daemon);
    if (r >= 0)
        r = sd_event_set_watchdog(daemon->event, true);
    if (r >= 0)
        r = timer_new(daemon->event, &daemon->poll, on_poll, daemon);
    if (r >= 0 && daemon->inputs->settings.kube_container)
        r = api_poller_start(&daemon->api, daemon->event);
    return r;
}

static void daemon_free(Daemon *daemon) {
    free(daemon->status);
    listener_stop(&daemon->listener);
    sd_event_source_unref(daemon->changes);
    snapshot_free(&daemon->snapshot);
    state_free(&daemon->state);
    recycler_free(&daemon->recycler);
    api_poller_free(&daemon->api);
    sd_event_source_unref(daemon->poll);
    sd_event_unref(daemon->event);
}

int daemon_run(Inputs *inputs, Error *error) {
    AUTO(daemon_free) Daemon daemon = {.inputs = inputs, .state = state_new(inputs), .fatal = error};
    int r = state_settle_in(&daemon.state, inputs, error);
    if (r < 0)
        return r;
    r = start(&daemon);
    if (r < 0)
        return error_system(error, r, "cannot start the event loop");
    daemon.listener = (Listener){.status = current_status, .context = &daemon};
    r = inputs->settings.listen.port ? listener_start(&daemon.listener, daemon.event, &inputs->settings.listen, error)
                                     : 0;
    if (r < 0)
        return r;
    update(&daemon, false);
    r = sd_event_loop(daemon.event);
    return r < 0 && !*error->text ? error_system(error, r, "the event loop failed") : r;
}
