#include "limits/gather.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/units.h"
#include "limits/kernel.h"
#include "proc/usage.h"
#include "tika/find.h"

int gather_find_tika(const Sources *sources, GatherState *state, Error *error) {
    pid_t pid = sources->pid.number;
    if (state->tika_is_ours && !process_gone(sources->root, &state->tika))
        return 0;
    if (sources->pid.kind == PID_AUTO)
        return tika_find(sources->root, state->output_dir, &state->tika, &state->tika_is_ours, error);
    if (state->tika.pid) /* another process may have the number by now */
        return error_set(error, -ESRCH, "--pid %d: the process has ended", pid);
    int r = process_read(sources->root, pid, &state->tika);
    state->tika_is_ours = r == 0;
    return r < 0 ? error_system(error, r, "--pid %d", pid) : 0;
}

/* One pass over the sources. */
typedef struct {
    const Sources *sources;
    GatherState *state;
    Gathered *gathered;
    Probe probe;
    Readings readings;
} Pass;

static int read_tika(Pass *pass, Error *error) {
    const char *root = pass->sources->root;
    const Process *tika = &pass->state->tika;
    int r = gather_find_tika(pass->sources, pass->state, error);
    if (r < 0)
        return r;
    Reading reading = reading_empty();
    r = cgroup_read_process(&pass->probe, tika->pid, &reading, error);
    /* An ending process loses its mounts first, and would seem to have no limits. */
    if (process_gone(root, tika) || r == -ENOENT)
        return error_set(error, -ESRCH, "process %d has ended", tika->pid);
    if (r < 0)
        return r;

    pass->readings.enforced[ENFORCER_PROCESS] = reading;
    pass->gathered->tika = *tika;

    return 0;
}

static void note_failure(Gathered *gathered, int failure, const Error *error) {
    gathered->failure = failure;
    gathered->error = *error;
}

static int read_enforced(Pass *pass, Error *error) {
    const Sources *sources = pass->sources;
    Readings *readings = &pass->readings;
    bool other_source = sources_need_no_process(sources);
    bool own_cgroup = sources_have_own_cgroup(sources);
    readings->named[ENFORCER_CGROUP] = sources->cgroup_dir;
    readings->named[ENFORCER_POD_STATUS] = sources->kube.container;
    readings->named[ENFORCER_PROCESS] = own_cgroup || sources_follow_tika(sources);

    int r = own_cgroup ? cgroup_read_process(&pass->probe, 0, &readings->enforced[ENFORCER_PROCESS], error) : 0;
    if (r == 0 && sources->cgroup_dir)
        r = cgroup_read_directory(&pass->probe, sources->cgroup_dir, &readings->enforced[ENFORCER_CGROUP], error);
    if (r < 0 || !sources_follow_tika(sources))
        return r;

    r = read_tika(pass, error);
    /* That Tika has not started, or is restarting, is nothing to report. */
    if (r < 0 && (r != -ESRCH || sources->pid.kind != PID_AUTO))
        pass->gathered->tika_error = *error;
    if (other_source && *pass->gathered->tika_error.text)
        note_failure(pass->gathered, r, error);
    return other_source ? 0 : r;
}

static void add_api(const ApiReport *api, Readings *readings) {
    Reading spec = api->pod.spec;
    Reading enforced = enforced_together(readings->enforced);
    /* In an outage the last answer stands only where no other source knows better. */
    for (Resource resource = 0; api->stale && resource < RESOURCE_COUNT; resource++)
        if (enforced.limit[resource].amount != UNLIMITED || readings->announced.limit[resource].amount != UNLIMITED)
            spec.limit[resource].amount = UNLIMITED;
    reading_merge(&readings->announced, &spec);
    if (!api->stale)
        readings->enforced[ENFORCER_POD_STATUS] = api->pod.status;
    readings->absence_certain = spec.answered;
}

static int check_usable(Resource resource, const Limit *limit, Error *error) {
    if (limit->usable.amount == UNLIMITED)
        return error_set(error, -ENODATA, "no %s limit is set, and /proc does not tell the machine's size; pass %s",
                         resource_name(resource), resource == CPU ? "--cpus" : "--memory");
    return 0;
}

static int read_sources(Pass *pass, Error *error) {
    const Sources *sources = pass->sources;
    const ApiReport *api = &pass->state->api;
    Readings *readings = &pass->readings;
    machine_read(&pass->probe, &readings->machine);
    int r = read_enforced(pass, error);
    if (r == 0 && sources->downward.directory)
        r = downward_read(&pass->probe, &sources->downward, &readings->announced, error);
    if (r < 0)
        return r;
    add_api(api, readings);
    if (!enforced_together(readings->enforced).answered && !readings->announced.answered &&
        !last_limits_known(&pass->state->last) && !(sources->stated[CPU] && sources->stated[MEMORY]))
        return error_set(error, -EAGAIN, "the Kubernetes API: %s",
                         *api->error.text ? api->error.text : "no answer yet");
    return 0;
}

static char *cgroup_of_bound(const Bound *bound) {
    return bound->source == SOURCE_CGROUP || bound->source == SOURCE_PROCESS ? path_directory(bound->origin) : NULL;
}

/* The state changes only if the limits are whole. */
static int settle(Pass *pass, Error *error) {
    const uint64_t *stated = pass->sources->stated;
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
    Reading enforced = enforced_together(pass->readings.enforced);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        pass->gathered->enforcing_cgroup[resource] = cgroup_of_bound(&enforced.limit[resource]);
    return 0;
}

int gather(const Sources *sources, GatherState *state, Gathered *gathered, Error *error) {
    Pass pass = {
        .sources = sources,
        .state = state,
        .gathered = gathered,
        .probe = {.root = sources->root,
                  .stated = {sources->stated[CPU], sources->stated[MEMORY]},
                  .watch_paths = &gathered->watch_paths,
                  .machine = &pass.readings.machine,
                  .named_cgroup = sources->cgroup_dir,
                  .last = &state->limits},
        .readings = readings_empty(),
    };
    int r = read_sources(&pass, error);
    if (r == 0)
        r = settle(&pass, error);
    if (r < 0 && r != -EAGAIN)
        note_failure(gathered, r, error);
    gathered->limits = state->limits;
    return r;
}

void gathered_free(Gathered *gathered) {

    strings_free(&gathered->watch_paths);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        free(gathered->enforcing_cgroup[resource]);
    *gathered = (Gathered){0};
}

void gather_await_api(const Sources *sources, GatherState *state) {
    if (!sources->kube.container)
        return;
    GatherState trial = *state;
    AUTO(gathered_free) Gathered without_api = {0};
    api_wait_for_pod(&state->api, &sources->kube, gather(sources, &trial, &without_api, &(Error){0}) == -EAGAIN);
}

/* No JVM of Tika's holds less. */
#define LEAST_TIKA_BYTES (48 * MIB)

static bool cgroup_holds_a_jvm(const char *cgroup) {
    Pinned pinned = {0};
    return cgroup && usage_read_pinned(cgroup, &pinned) == 0 && pinned.anonymous_bytes >= LEAST_TIKA_BYTES;
}

Hiding gathered_hiding(const char *root, const Gathered *gathered) {
    if (gathered->tika.pid)
        return HIDING_NONE;
    if (*gathered->tika_error.text)
        return HIDING_UNREADABLE;
    if (getpid() == 1)
        return HIDING_OWN_NAMESPACE;
    bool sees_init = process_read(root, 1, &(Process){0}) >= 0;
    return !sees_init && cgroup_holds_a_jvm(gathered->enforcing_cgroup[MEMORY]) ? HIDING_HIDEPID : HIDING_NONE;
}
