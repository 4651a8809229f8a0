#include "sizer/gather.h"

#include <errno.h>

#include "base/cleanup.h"
#include "limits/cgroup.h"
#include "limits/machine.h"
#include "tika/java.h"

int gather_find_tika(const Settings *settings, const ProcessTable *table, GatherState *state, Error *error) {
    pid_t pid = settings->pid.number;
    if (process_alive(settings->root, &state->tika))
        return 0;
    if (settings->pid.kind == PID_AUTO)
        return java_find_tika(settings->root, table, &state->tika, error);
    if (state->tika.pid) /* another process may have the number by now */
        return error_set(error, -ESRCH, "--pid %d: the process has ended", pid);
    int r = process_read(settings->root, pid, &state->tika);
    return r < 0 ? error_system(error, r, "--pid %d", pid) : 0;
}

/* One pass over the sources. */
typedef struct {
    const Settings *settings;
    GatherState *state;
    Gathered *gathered;
    Probe probe;
    Readings readings;
} Pass;

static int read_tika(Pass *pass, Error *error) {
    const char *root = pass->settings->root;
    const Process *tika = &pass->state->tika;
    pass->gathered->processes = process_table_read(root);
    int r = gather_find_tika(pass->settings, &pass->gathered->processes, pass->state, error);
    if (r < 0)
        return r;
    Reading reading = reading_empty();
    r = cgroup_read_process(&pass->probe, tika->pid, &reading, error);
    /* An ending process loses its mounts first, and would seem to have no limits. */
    if (!process_alive(root, tika) || r == -ENOENT)
        return error_set(error, -ESRCH, "process %d has ended", tika->pid);
    if (r < 0)
        return r;
    reading_merge(&pass->readings.enforced, &reading);
    pass->gathered->tika = *tika;
    return 0;
}

static int read_enforced(Pass *pass, Error *error) {
    const Settings *settings = pass->settings;
    bool other_source = settings_have_other_source(settings);
    int r = 0;
    if (settings->pid.kind == PID_SELF || (settings->pid.kind == PID_NONE && !other_source))
        r = cgroup_read_process(&pass->probe, 0, &pass->readings.enforced, error);
    if (r == 0 && settings->cgroup_dir)
        r = cgroup_read_directory(&pass->probe, settings->cgroup_dir, &pass->readings.enforced, error);
    if (r < 0 || !settings_follow_tika(settings))
        return r;

    r = read_tika(pass, error);
    /* That Tika has not started, or is restarting, is nothing to report. */
    if (r < 0 && other_source && (r != -ESRCH || settings->pid.kind != PID_AUTO))
        RAISE(&pass->gathered->findings, FINDING_LIMIT_UNREADABLE, error->text);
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

static int read_sources(Pass *pass, Error *error) {
    const Settings *settings = pass->settings;
    const ApiReport *api = &pass->state->api;
    Readings *readings = &pass->readings;
    machine_read(&pass->probe, &readings->machine);
    int r = read_enforced(pass, error);
    if (r == 0 && settings->downward.directory)
        r = downward_read(&pass->probe, &settings->downward, &readings->machine, &readings->announced, error);
    if (r < 0)
        return r;
    add_api(api, readings);
    if (!readings->enforced.answered && !readings->announced.answered && !pass->state->last.reading.answered &&
        !(settings->stated[CPU] && settings->stated[MEMORY]))
        return error_set(error, -EAGAIN, "the Kubernetes API: %s",
                         *api->error.text ? api->error.text : "no answer yet");
    return 0;
}

/* The state changes only if the limits are whole. */
static int settle(Pass *pass, Error *error) {
    const uint64_t *stated = pass->settings->stated;
    LastLimits last = pass->state->last;
    Limits limits = limits_merge(&pass->readings, &last);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (stated[resource])
            limits.of[resource] = limit_stated(stated[resource], resource == CPU ? "--cpus" : "--memory");
        int r = check_usable(resource, &limits.of[resource], error);
        if (r < 0)
            return r;
    }
    pass->state->last = last;
    pass->state->limits = limits;
    return 0;
}

int gather(const Settings *settings, GatherState *state, Gathered *gathered, Error *error) {
    Pass pass = {
        .settings = settings,
        .state = state,
        .gathered = gathered,
        .probe = {.root = settings->root,
                  .stated = {settings->stated[CPU], settings->stated[MEMORY]},
                  .watch_paths = &gathered->watch_paths,
                  .last = &state->limits},
        .readings = {.machine = reading_empty(), .enforced = reading_empty(), .announced = reading_empty()},
    };
    int r = read_sources(&pass, error);
    if (r == 0)
        r = settle(&pass, error);
    if (r < 0 && r != -EAGAIN)
        RAISE(&gathered->findings, FINDING_LIMIT_UNREADABLE, error->text);
    if (*state->api.error.text)
        RAISE(&gathered->findings, FINDING_API_UNAVAILABLE, state->api.error.text);
    gathered->limits = state->limits;
    return r;
}

void gathered_free(Gathered *gathered) {
    process_table_free(&gathered->processes);
    findings_free(&gathered->findings);
    strings_free(&gathered->watch_paths);
    *gathered = (Gathered){0};
}

void gather_await_api(const Settings *settings, GatherState *state) {
    if (!settings->kube_container)
        return;
    GatherState trial = *state;
    AUTO(gathered_free) Gathered without_api = {0};
    api_wait_for_pod(&state->api, settings, gather(settings, &trial, &without_api, &(Error){0}) == -EAGAIN);
}
