#include <signal.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/command.h"
#include "kube/events.h"

/* Tika is waiting for us to exit. */
enum { EVENTS_WAIT_MS = 3000 };

static void post_events(Sizer *sizer) {
    ApiReport *report = &sizer->sources.api;
    if (!sizer->settings->kube_container || report->stale)
        return;
    api_post_events(report, sizer->settings, &(Posted){0}, &sizer->findings,
                    clock_ms(CLOCK_MONOTONIC) + EVENTS_WAIT_MS);
    if (*report->error.text)
        RAISE(&sizer->findings, FINDING_API_UNAVAILABLE, report->error.text);
}

static int plan_and_publish(Sizer *sizer, Error *error) {
    int r = sizer_prepare(sizer, error);
    if (r < 0)
        return r;
    bool refused = sizer->settings->strict && findings_are_serious(&sizer->findings);
    r = refused ? 0 : sizer_publish(sizer, error);
    if (r < 0)
        return r;
    if (!refused)
        announce_plan(&sizer->announced, &sizer->plan, &sizer->request.limits);
    post_events(sizer);
    announce_findings(&sizer->announced, &sizer->findings, &sizer->plan);
    return refused ? STATUS_FINDING : STATUS_DONE;
}

int write_once(Sizer *sizer, Error *error) {
    /* A log reader that has gone must not end us, and Tika must not inherit that choice. */
    sighandler_t before = signal(SIGPIPE, SIG_IGN);
    int r = plan_and_publish(sizer, error);
    if (r == STATUS_DONE)
        signal(SIGPIPE, before);
    return r;
}

int command_write(const Settings *settings, Error *error) {
    AUTO(sizer_free) Sizer sizer = sizer_new(settings, PURPOSE_WRITE);
    return write_once(&sizer, error);
}
