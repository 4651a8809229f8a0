#include "sizer/gather.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "limits/cgroup.h"
#include "limits/machine.h"
#include "live/tree.h"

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

static void note_overrides(const char *root, const Process *tika, GatherState *state) {
    AUTO(java_free) Java java = {0};
    if (java_read_whole(root, tika, &java) < 0 || !java.main)
        return;
    state->overrides = program_overrides(&java, &java.env);
    state->overrides_known = true;
}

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
    note_overrides(root, tika, pass->state);
    pass->readings.enforced[ENFORCER_PROCESS] = reading;
    pass->gathered->tika = *tika;
    pass->gathered->top = *tika;
    return 0;
}

static const char *fix_for_unreadable(int cause) {
    if (cause == -EEXIST)
        return "pass the process id of the Tika to size as --pid N";
    if (cause == -ESRCH)
        return "start the sizer again with Tika's new process id, or with --pid auto beside a second source";
    if (cause == -EACCES || cause == -EPERM)
        return "run the sizer with Tika's user id, and let that user read the source";
    return "check that the source still exists, and that it holds a limit";
}

static int read_enforced(Pass *pass, Error *error) {
    const Settings *settings = pass->settings;
    Readings *readings = &pass->readings;
    bool other_source = settings_have_other_source(settings);
    bool own_cgroup = settings->pid.kind == PID_SELF || (settings->pid.kind == PID_NONE && !other_source);
    readings->named[ENFORCER_CGROUP] = settings->cgroup_dir;
    readings->named[ENFORCER_POD_STATUS] = settings->kube_container;
    readings->named[ENFORCER_PROCESS] = own_cgroup || settings_follow_tika(settings);

    int r = own_cgroup ? cgroup_read_process(&pass->probe, 0, &readings->enforced[ENFORCER_PROCESS], error) : 0;
    if (r == 0 && settings->cgroup_dir)
        r = cgroup_read_directory(&pass->probe, settings->cgroup_dir, &readings->enforced[ENFORCER_CGROUP], error);
    if (r < 0 || !settings_follow_tika(settings))
        return r;

    r = read_tika(pass, error);
    /* That Tika has not started, or is restarting, is nothing to report. */
    if (r < 0 && (r != -ESRCH || settings->pid.kind != PID_AUTO))
        pass->gathered->tika_error = *error;
    if (other_source && *pass->gathered->tika_error.text)
        RAISE(&pass->gathered->findings, FINDING_LIMIT_UNREADABLE, error->text, fix_for_unreadable(r));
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
    const Settings *settings = pass->settings;
    const ApiReport *api = &pass->state->api;
    Readings *readings = &pass->readings;
    machine_read(&pass->probe, &readings->machine);
    int r = read_enforced(pass, error);
    if (r == 0 && settings->downward.directory)
        r = downward_read(&pass->probe, &settings->downward, &readings->announced, error);
    if (r < 0)
        return r;
    add_api(api, readings);
    if (!enforced_together(readings->enforced).answered && !readings->announced.answered &&
        !last_limits_known(&pass->state->last) && !(settings->stated[CPU] && settings->stated[MEMORY]))
        return error_set(error, -EAGAIN, "the Kubernetes API: %s",
                         *api->error.text ? api->error.text : "no answer yet");
    return 0;
}

static char *cgroup_of_bound(const Bound *bound) {
    return bound->source == SOURCE_CGROUP || bound->source == SOURCE_PROCESS ? path_directory(bound->origin) : NULL;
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
    Reading enforced = enforced_together(pass->readings.enforced);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        pass->gathered->enforcing_cgroup[resource] = cgroup_of_bound(&enforced.limit[resource]);
    return 0;
}

static void find_command(const Settings *settings, GatherState *state, Gathered *gathered) {
    process_table_refresh(settings->root, &gathered->processes);
    AUTO(tree_free) Tree tree = tree_read(settings->root, &gathered->processes, &settings->command);
    const Member *parent = tree_parent(&tree);
    gathered->tika = parent ? parent->process : (Process){0};
    gathered->top = settings->command;
    if (parent)
        note_overrides(settings->root, &parent->process, state);
}

int gather(const Settings *settings, GatherState *state, Gathered *gathered, Error *error) {
    Pass pass = {
        .settings = settings,
        .state = state,
        .gathered = gathered,
        .probe = {.root = settings->root,
                  .stated = {settings->stated[CPU], settings->stated[MEMORY]},
                  .watch_paths = &gathered->watch_paths,
                  .machine = &pass.readings.machine,
                  .named_cgroup = settings->cgroup_dir,
                  .last = &state->limits},
        .readings = readings_empty(),
    };
    int r = read_sources(&pass, error);
    if (r == 0)
        r = settle(&pass, error);
    if (r < 0 && r != -EAGAIN)
        RAISE(&gathered->findings, FINDING_LIMIT_UNREADABLE, error->text, fix_for_unreadable(r));
    if (*state->api.error.text)
        RAISE(&gathered->findings, FINDING_API_UNAVAILABLE, state->api.error.text);
    if (settings->command.pid)
        find_command(settings, state, gathered);
    gathered->limits = state->limits;
    return r;
}

void gathered_free(Gathered *gathered) {
    process_table_free(&gathered->processes);
    findings_free(&gathered->findings);
    strings_free(&gathered->watch_paths);
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        free(gathered->enforcing_cgroup[resource]);
    *gathered = (Gathered){0};
}

void gather_await_api(const Settings *settings, GatherState *state) {
    if (!settings->kube_container)
        return;
    GatherState trial = *state;
    AUTO(gathered_free) Gathered without_api = {0};
    api_wait_for_pod(&state->api, settings, gather(settings, &trial, &without_api, &(Error){0}) == -EAGAIN);
}
