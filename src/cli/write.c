#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/command.h"

/* Tika is waiting for us to exit. */
enum { EVENTS_WAIT_MS = 3000 };

static void post_events(const Settings *settings, State *state, Snapshot *snapshot) {
    ApiReport *report = &state->gather.api;
    if (!settings->kube_container || report->stale)
        return;
    api_post_events(report, settings, &(Posted){0}, &snapshot->findings, clock_ms(CLOCK_MONOTONIC) + EVENTS_WAIT_MS);
    if (*report->error.text)
        RAISE(&snapshot->findings, FINDING_API_UNAVAILABLE, report->error.text);
    announce_findings(&state->announced, &snapshot->findings, &snapshot->plan);
}

int write_once(Inputs *inputs, Snapshot *snapshot, Error *error) {
    /* A log reader that has gone must not end us, and Tika must not inherit that choice. */
    sighandler_t before = signal(SIGPIPE, SIG_IGN);
    int r = inputs_load_config(inputs, error);
    if (r < 0)
        return r;
    AUTO(state_free) State state = state_new(inputs);
    gather_await_api(&inputs->settings, &state.gather);
    r = pipeline_run(inputs, &state, snapshot, error);
    if (r < 0)
        return r;
    post_events(&inputs->settings, &state, snapshot);
    if (r == RUN_REFUSED)
        return STATUS_FINDING;
    signal(SIGPIPE, before);
    return STATUS_DONE;
}

int command_write(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_WRITE);
    AUTO(snapshot_free) Snapshot snapshot = {0};
    return write_once(&inputs, &snapshot, error);
}
