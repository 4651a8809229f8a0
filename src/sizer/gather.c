#include "sizer/gather.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "limits/cgroup.h"
#include "limits/machine.h"
#include "tika/java.h"

/* Tika is waiting, so the API server gets little time where another source can stand in for it. */
enum { API_WAIT_MS = 2000, SOLE_API_WAIT_MS = 10000, FIRST_RETRY_MS = 250 };

int sources_find_tika(Sources *sources, const Settings *settings, Error *error) {
    pid_t pid = settings->pid.number;
    int r = 0;
    if (process_alive(settings->root, &sources->tika))
        r = 0;
    else if (settings->pid.kind == PID_AUTO)
        r = java_find_tika(settings->root, &sources->tika, error);
    else if (sources->tika.pid) /* another process may have the number by now */
        r = error_set(error, -ESRCH, "--pid %d: the process has ended", pid);
    else if ((r = process_read(settings->root, pid, &sources->tika)) < 0)
        error_system(error, r, "--pid %d", pid);
    sources->tika_runs = r == 0;
    return r;
}

static int read_tika(Sources *sources, const Settings *settings, const Probe *probe, Reading *enforced, Error *error) {
    int r = sources_find_tika(sources, settings, error);
    if (r < 0)
        return r;
    Reading reading = reading_empty();
    r = cgroup_read_process(probe, sources->tika.pid, &reading, error);
    /* An ending process loses its mounts first, and would seem to have no limits. */
    sources->tika_runs = process_alive(settings->root, &sources->tika) && r != -ENOENT;
    if (!sources->tika_runs)
        return error_set(error, -ESRCH, "process %d has ended", sources->tika.pid);
    if (r == 0)
        reading_merge(enforced, &reading);
    return r;
}

static int read_enforced(Sources *sources, const Settings *settings, const Probe *probe, Reading *enforced,
                         Error *error) {
    bool other_source = settings_have_other_source(settings);
    int r = 0;
    if (settings->pid.kind == PID_SELF || (settings->pid.kind == PID_NONE && !other_source))
        r = cgroup_read_process(probe, 0, enforced, error);
    if (r == 0 && settings->cgroup_dir)
        r = cgroup_read_directory(probe, settings->cgroup_dir, enforced, error);
    if (r < 0 || !settings_follow_tika(settings))
        return r;

    r = read_tika(sources, settings, probe, enforced, error);
    /* That Tika has not started, or is restarting, is nothing to report. */
    if (r < 0 && other_source && (r != -ESRCH || settings->pid.kind != PID_AUTO))
        sources->tika_error = *error;
    return other_source ? 0 : r;
}

static void add_api(const ApiReport *api, Readings *readings) {
    Reading spec = api->pod.spec;
    /* In an outage the last answer stands only where no other source knows better. */
    for (Resource resource = 0; api->stale && resource < RESOURCE_COUNT; resource++)
        if (readings->enforced.limit[resource].amount != UNLIMITED ||
            readings->announced.limit[resource].amount != UNLIMITED)
            spec.limit[resource].amount = UNLIMITED;
    reading_merge(&readings->announced, &spec);
    if (!api->stale)
        reading_merge(&readings->enforced, &api->pod.status);
    readings->absence_certain = spec.answered;
}

static int check_usable(Resource resource, const Limit *limit, Error *error) {
    if (limit->usable.amount == UNLIMITED)
        return error_set(error, -ENODATA, "no %s limit is set, and /proc does not tell the machine's size; pass %s",
                         resource_name(resource), resource == CPU ? "--cpus" : "--memory");
    return 0;
}

int sources_read(Sources *sources, const Settings *settings, Error *error) {
    Probe probe = {
        settings->root, {settings->stated[CPU], settings->stated[MEMORY]}, &sources->watch_paths, &sources->limits};
    Readings readings = {reading_empty(), reading_empty(), reading_empty(), false};
    strings_free(&sources->watch_paths);
    sources->tika_error = (Error){0};

    machine_read(&probe, &readings.machine);
    int r = read_enforced(sources, settings, &probe, &readings.enforced, error);
    if (r == 0 && settings->downward.directory)
        r = downward_read(&probe, &settings->downward, &readings.machine, &readings.announced, error);
    if (r < 0)
        return r;
    add_api(&sources->api, &readings);
    if (!readings.enforced.answered && !readings.announced.answered && !sources->last.reading.answered &&
        !(probe.stated[CPU] && probe.stated[MEMORY]))
        return error_set(error, -EAGAIN, "the Kubernetes API: %s",
                         *sources->api.error.text ? sources->api.error.text : "no answer yet");

    LastLimits last = sources->last;
    Limits limits = limits_merge(&readings, &last);
    for (Resource resource = 0; resource < RESOURCE_COUNT && r == 0; resource++) {
        if (probe.stated[resource])
            limits.of[resource] = limit_stated(settings->stated[resource], resource == CPU ? "--cpus" : "--memory");
        r = check_usable(resource, &limits.of[resource], error);
    }
    if (r < 0)
        return r;
    sources->last = last;
    sources->limits = limits;
    sources->known = true;
    return 0;
}

int sources_ask_api(ApiReport *report, const Settings *settings, uint64_t deadline_ms) {
    AUTO(kube_api_close) KubeApi api = {0};
    report->error = (Error){0};
    int r = kube_api_open(settings->kube_account_dir, settings->kube_pod, &api, &report->error);
    if (r == 0)
        r = kube_pod_get(&api, settings->kube_container, deadline_ms, &report->pod, &report->error);
    report->stale = r < 0;
    return r;
}

void api_post_events(ApiReport *report, const Settings *settings, Posted *posted, const Findings *findings,
                     uint64_t deadline_ms) {
    AUTO(kube_api_close) KubeApi api = {0};
    Error error = {0};
    if (kube_api_open(settings->kube_account_dir, settings->kube_pod, &api, &error) < 0 ||
        events_post(&api, report->pod.uid, posted, findings, deadline_ms, &error) < 0)
        report->error = error;
}

static bool only_api_can_tell(const Sources *sources, const Settings *settings) {
    AUTO(sources_free) Sources trial = {.last = sources->last};
    return sources_read(&trial, settings, &(Error){0}) == -EAGAIN;
}

static void wait_for_api(Sources *sources, const Settings *settings) {
    bool sole = only_api_can_tell(sources, settings);
    uint64_t deadline_ms = clock_ms(CLOCK_MONOTONIC) + (sole ? SOLE_API_WAIT_MS : API_WAIT_MS);
    for (uint64_t pause_ms = FIRST_RETRY_MS;; pause_ms *= 2) {
        bool may_pass = sources_ask_api(&sources->api, settings, deadline_ms) == -EIO;
        if (!may_pass || !sole || clock_ms(CLOCK_MONOTONIC) + pause_ms >= deadline_ms)
            return;
        clock_sleep_ms(pause_ms);
    }
}

int sources_read_once(Sources *sources, const Settings *settings, Error *error) {
    if (settings->kube_container)
        wait_for_api(sources, settings);
    return sources_read(sources, settings, error);
}

void sources_free(Sources *sources) {
    strings_free(&sources->watch_paths);
}
