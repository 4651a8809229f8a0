#include "cli/check_verdict.h"

#include "base/cleanup.h"
#include "base/http.h"
#include "base/quantity.h"
#include "cli/check_health.h"
#include "cli/check_server.h"
#include "cli/parse.h"
#include "live/activity.h"
#include "live/review.h"
#include "plan/review.h"
#include "sizer/setup_review.h"
#include "tika/unaided.h"

/* The config is then found, read and resolved as the running Tika did it. */
static int adopt_running_tika(Verdict *verdict, GatherState *state, Error *error) {
    Settings *settings = &verdict->inputs.settings;
    AUTO(process_table_free) ProcessTable table = process_table_read(settings->root);
    AUTO(java_free) Java tika = {0};
    int r = gather_find_tika(settings, &table, state, error);
    if (r < 0)
        return r;
    if (java_read_whole(settings->root, &state->tika, &tika) < 0)
        return error_input(error, "--pid %d: not a Java process; --pid auto finds Tika's", state->tika.pid);

    settings_adopt(settings, &tika.env);
    const char *config = java_option(&tika, "-c", "--config");
    if (config && !settings->config_path) {
        verdict->config_path = process_env_path(&tika.env, config);
        settings->config_path = verdict->config_path;
    }
    TikaVersion *version = &settings->version.value;
    AUTO(tree_free) Tree tree = tree_read(settings->root, &table, &tika.process);
    if (!settings->version.set && tree_has_watchdog(&tree, settings->root))
        *version = TIKA_3;
    else if (!settings->version.set && !program_version(&tika, &tika.env, version))
        tika_version_parse(process_env_variable(&tika.env, "TIKA_VERSION") ?: "", version);
    verdict->inputs.overrides = program_overrides(&tika, &tika.env);

    ProcessEnv own = verdict->inputs.env;
    verdict->inputs.env = tika.env;
    tika.env = own;
    return 0;
}

/* What can be seen beats what the model says. */
static void correct_by_sight(Plan *model, const LiveTika *tika, const Request *request) {
    uint64_t largest_bytes = 0;
    for (size_t i = 0; i < tika->fork_count; i++) {
        largest_bytes = max_u64(largest_bytes, tika->forks[i].heap_bytes);
        model->fork_cpus = tika->forks[i].cpus;
    }
    if (tika->wired)
        model->shape = tika->shape;
    model->parent_ceiling_bytes = tika->parent.heap_bytes;
    model->shape.parent_heap_bytes = live_parent_heap_bytes(tika, request);
    model->fork_ceiling_bytes = largest_bytes ?: tika->wired ? tika->next_heap_bytes : model->fork_heap_bytes;
    model->fork_heap_bytes = live_fork_heap_bytes(tika, model->fork_ceiling_bytes);
    plan_account(model, &request->policy);
    if (tika->wired) { /* its forks may differ in size */
        model->budget.total_bytes = live_budget(tika, request).total_bytes;
        model->fits = budget_fits(&model->budget);
    }
}

static void review_metrics(Verdict *verdict) {
    const Settings *settings = &verdict->inputs.settings;
    uint64_t port = verdict->inputs.config.metrics_port;
    parse_integer(java_option(&verdict->running.java, "--metricsPort", "--metricsPort") ?: "", &port);
    AUTO_FREE char *beside =
        settings->tika_url && port ? http_url_beside(settings->tika_url, (unsigned)port, "/metrics") : NULL;
    const char *url = settings->metrics_url ?: beside;
    verdict->has_metrics = url && server_metrics(url, &verdict->metrics, &verdict->findings);
    if (!verdict->has_metrics)
        return;
    const LiveTika *tika = &verdict->running;
    bool quiet = tika->fork_count > 0 && activity_of_all_forks(settings->root, &tika->parent.process, activity_quiet);
    metrics_review(&verdict->metrics, quiet, &verdict->findings);
}

static void review_running(Verdict *verdict) {
    const LiveTika *tika = &verdict->running;
    char *const *cgroups = verdict->gathered.enforcing_cgroup;
    verdict->usage = usage_read(verdict->inputs.settings.root, tika->parent.process.pid, cgroups[MEMORY], cgroups[CPU]);
    review_health(tika, &verdict->usage, &verdict->findings);
    setup_review_temp(&verdict->inputs.config, &tika->java.env, &tika->java.jvm_args, "/tmp", &verdict->findings);
    /* A Tika that takes none of our files is not half wired, only unaided. */
    if (tika->directory)
        live_review_wiring(tika, tika->directory, &verdict->findings);
    if (tika->wired)
        live_review_fit(tika, &verdict->sized.request, &verdict->sized.plan, RECYCLING_OFF, &verdict->findings);
}

static void judge_tikas_sizes(Verdict *verdict) {
    const Inputs *inputs = &verdict->inputs;
    const Request *request = &verdict->sized.request;
    const LiveTika *tika = &verdict->running;
    Launch launch = {
        .version = inputs->settings.version.value,
        .config = &inputs->config,
        .env = &inputs->env,
        .parent_args = &tika->java.jvm_args,
    };
    verdict->tikas = unaided_plan(request, &launch, &verdict->fork_args);
    if (live_runs(tika))
        correct_by_sight(&verdict->tikas, tika, request);
    verdict->tikas.trip_bytes = verdict->guard.guarding ? verdict->sized.plan.trip_bytes : 0;
    if (tika->assured_bytes)
        review_guarded(request, &verdict->tikas, &verdict->findings);
    else
        review_unaided(request, &verdict->tikas, &verdict->findings);
    /* In Tika 3, what the child inherits is the usual way to size it. */
    if (launch.version != TIKA_3)
        jvm_review_inherited(&inputs->env, live_sized(tika), &verdict->findings);
}

/* What holds of the set-up whoever sizes it, and what keeps Tika from starting alone. */
static void review_setup(Verdict *verdict) {
    static const FindingCode SHARED[] = {FINDING_LIKELY_SLIP, FINDING_OCR_NOT_BUDGETED, FINDING_OFF_HEAP_NOT_BUDGETED,
                                         FINDING_TEMP_ON_TMPFS};
    const Inputs *inputs = &verdict->inputs;
    const LiveTika *tika = &verdict->running;
    for (size_t i = 0; i < COUNT_OF(SHARED); i++)
        findings_add(&verdict->findings, &verdict->sized.findings, SHARED[i]);
    setup_review_java_opts(&inputs->env, &tika->java.jvm_args,
                           live_runs(tika) ? "this Tika has not read it" : "neither java nor the stock images read it",
                           &verdict->findings);
    if (inputs->config.refusal && !live_runs(tika) && !inputs->settings.tika_url)
        RAISE(&verdict->findings, FINDING_CONFIG_REFUSED, inputs->config.refusal, inputs->config.refusal_fix);
    if (verdict->sized.request.workload.no_watchdog && inputs->config.resolved_jvm_args.count > 0)
        RAISE(&verdict->findings, FINDING_CONFIG_REFUSED, "Tika 3 does not start with both noFork and <forkedJvmArgs>",
              "take one of them out");
}

/* Takes the user's config, from which the one that Tika runs with was written, if Tika's environment names it. */
static bool load_original_config(Inputs *inputs) {
    const char *original = process_env_variable(&inputs->env, "TIKA_SIZER_CONFIG");
    if (!original)
        return false;
    AUTO_FREE char *path = process_env_path(&inputs->env, original);
    Settings before = inputs->settings;
    struct stat status;
    inputs->settings.config_path = path;
    parse_boolean(process_env_variable(&inputs->env, "TIKA_SIZER_OVERRIDE_CONFIG") ?: "",
                  &inputs->settings.override_config);
    bool loaded = stat(path, &status) == 0 && S_ISREG(status.st_mode) && inputs_load_config(inputs, &(Error){0}) == 0;
    inputs->settings = before;
    return loaded;
}

static void plan_again(Verdict *verdict) {
    snapshot_free(&verdict->sized);
    verdict->sized = snapshot_plan(&verdict->inputs, &verdict->gathered.limits);
    findings_add_all(&verdict->sized.findings, &verdict->gathered.findings);
}

static void plan_from_users_sizes(Verdict *verdict, bool override_config) {
    if (override_config || !load_original_config(&verdict->inputs))
        config_discard_sizes(&verdict->inputs.config);
    plan_again(verdict);
}

static void observe(Verdict *verdict, const Process *tika) {
    LiveSources sources = {
        .root = verdict->inputs.settings.root,
        .processes = &verdict->gathered.processes,
        .request = &verdict->sized.request,
        .elastic = verdict->guard.guarding && verdict->guard.elastic,
    };
    live_free(&verdict->running);
    verdict->running = live_read(&sources, tika);
}

/* A live guard's own word on its heaps replaces the options. */
static void recognise_guard(Verdict *verdict, const Process *tika) {
    Policy *policy = &verdict->inputs.settings.policy;
    AUTO_FREE char *directory = process_env_path(&verdict->running.java.env, verdict->running.directory);
    verdict->guard = socket_ask_guard(directory);
    if (!verdict->guard.guarding)
        return;
    policy->guard = true;
    policy->fixed_heaps = !verdict->guard.elastic;
    plan_again(verdict);
    observe(verdict, tika);
}

static void judge(Verdict *verdict, const Process *tika, bool override_config) {
    const Gathered *gathered = &verdict->gathered;
    if (tika->pid)
        observe(verdict, tika);
    if (verdict->running.directory)
        recognise_guard(verdict, tika);
    judge_tikas_sizes(verdict);
    findings_add_all(&verdict->findings, &gathered->findings);
    review_setup(verdict);
    /* The sizes in a config that we wrote are not the user's. */
    if (override_config || (verdict->running.wired && verdict->config_path))
        plan_from_users_sizes(verdict, override_config);
    if (live_runs(&verdict->running))
        review_running(verdict);
    review_metrics(verdict);
}

int verdict_reach(const Settings *settings, Verdict *verdict, Error *error) {
    Inputs *inputs = &verdict->inputs;
    GatherState state = {0};
    *inputs = inputs_new(settings, PURPOSE_REPORT);
    inputs->settings.override_config = false; /* Tika has no such option */
    int r = settings_follow_tika(settings) ? adopt_running_tika(verdict, &state, error) : 0;
    if (r < 0)
        return r;
    TikaVersion told = TIKA_NEWEST;
    if (settings->tika_url && server_version(settings->tika_url, &told, &verdict->findings) && !settings->version.set)
        inputs->settings.version.value = told;

    r = inputs_load_config(inputs, error);
    if (r == 0)
        r = pipeline_plan(inputs, &state, &verdict->gathered, &verdict->sized, error);
    if (r == 0)
        judge(verdict, &state.tika, settings->override_config);
    return r;
}

void verdict_free(Verdict *verdict) {
    inputs_free(&verdict->inputs);
    gathered_free(&verdict->gathered);
    snapshot_free(&verdict->sized);
    live_free(&verdict->running);
    strings_free(&verdict->fork_args);
    findings_free(&verdict->findings);
    free(verdict->config_path);
}
