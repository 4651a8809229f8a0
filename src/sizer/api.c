#include "sizer/api.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum { SOLE_API_WAIT_MS = 10000, FIRST_RETRY_MS = 250 };

int api_get_pod(ApiReport *report, const Settings *settings, uint64_t deadline_ms) {
    AUTO(kube_api_close) KubeApi api = {0};
    report->error = (Error){0};
    int r = kube_api_open(settings->kube_account_dir, settings->kube_pod, &api, &report->error);
    if (r == 0)
        r = kube_pod_get(&api, settings->kube_container, deadline_ms, &report->pod, &report->error);
    report->stale = r < 0;
    return r;
}

void api_wait_for_pod(ApiReport *report, const Settings *settings, bool sole) {
    uint64_t deadline_ms = clock_ms(CLOCK_MONOTONIC) + (sole ? SOLE_API_WAIT_MS : API_WAIT_MS);
    for (uint64_t pause_ms = FIRST_RETRY_MS;; pause_ms *= 2) {
        bool may_pass = api_get_pod(report, settings, deadline_ms) == -EIO;
        if (!may_pass || !sole || clock_ms(CLOCK_MONOTONIC) + pause_ms >= deadline_ms)
            return;
        clock_sleep_ms(pause_ms);
    }
}

void api_post_events(ApiReport *report, const Settings *settings, Posted *posted, News news, uint64_t deadline_ms) {
    AUTO(kube_api_close) KubeApi api = {0};
    Error error = {0};
    if (kube_api_open(settings->kube_account_dir, settings->kube_pod, &api, &error) < 0 ||
        events_post(&api, report->pod.uid, posted, news, deadline_ms, &error) < 0)
        report->error = error;
}
