#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/command.h"

/* Tika is waiting for us to exit. */
enum { EVENTS_WAIT_MS = 3000 };

/* The process beside an earlier Tika lets go of the directory an instant after that Tika has ended. */
enum { LOCK_TRIES = 20, LOCK_PAUSE_MS = 50 };

static void post_events(const Settings *settings, State *state, Snapshot *snapshot, Posted *posted) {
    ApiReport *report = &state->gather.api;
    if (!settings->kube_container || report->stale)
        return;
    News news = {.findings = &snapshot->findings, .kills = &state->resident.owner.kills};
    api_post_events(report, settings, posted, news, clock_ms(CLOCK_MONOTONIC) + EVENTS_WAIT_MS);
    if (*report->error.text)
        RAISE(&snapshot->findings, FINDING_API_UNAVAILABLE, report->error.text);
    announce_findings(&state->announced, &snapshot->findings, &snapshot->plan);
}

int write_once(Inputs *inputs, State *state, Snapshot *snapshot, Posted *posted, Error *error) {
    /* A log reader that has gone must not end us, and Tika must not inherit that choice. */
    sighandler_t before = signal(SIGPIPE, SIG_IGN);
    int r = inputs_load_config(inputs, error);
    if (r < 0)
        return r;
    gather_await_api(&inputs->settings, &state->gather);
    r = pipeline_run(inputs, state, snapshot, error);
    for (int i = 0; r == -EBUSY && i < LOCK_TRIES; i++) {
        clock_sleep_ms(LOCK_PAUSE_MS);
        r = pipeline_run(inputs, state, snapshot, error);
    }
    if (r < 0)
        return r;
    post_events(&inputs->settings, state, snapshot, posted);
    if (r == RUN_REFUSED)
        return STATUS_FINDING;
    signal(SIGPIPE, before);
    return STATUS_DONE;
}

int command_write(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_WRITE);
    AUTO(state_free) State state = state_new(&inputs);
    AUTO(snapshot_free) Snapshot snapshot = {0};
    return write_once(&inputs, &state, &snapshot, &(Posted){0}, error);
}
