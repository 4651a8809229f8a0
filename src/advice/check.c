#include "advice/check.h"

#include <stdlib.h>

#include "advice/review.h"
#include "base/cleanup.h"
#include "base/http.h"
#include "base/loop.h"
#include "plan/budget.h"
#include "plan/plan.h"
#include "tika/unaided.h"

static void take_sample(Verdict *verdict) {
    sampler_look(verdict->sampler, &(Target){.scope.top = verdict->state.tika}, LOOK_THOROUGH);
}

int verdict_find_tika(Verdict *verdict, Error *error) {
    const Process *process = &verdict->state.tika;
    AUTO(java_free) Java tika = {0};
    int r = gather_find_tika(&verdict->sources, &verdict->state, error);
    if (r < 0)
        return r;
    if (java_read_whole(verdict->sources.root, process, &tika) < 0)
        return error_input(error, "--pid %d: not a Java process; --pid auto finds Tika's", process->pid);
    verdict->sampler = sampler_new(verdict->sources.root, NULL);
    take_sample(verdict);
    ProcessEnv own = verdict->setup.env;
    verdict->setup.env = tika.env;
    tika.env = own;
    return 0;
}

static void learn_config_and_version(Verdict *verdict) {
    Choices *choices = &verdict->setup.choices;
    const ProcessEnv *env = &verdict->setup.env;
    AUTO(java_free) Java tika = {0};
    java_read(verdict->sources.root, &verdict->state.tika, &tika);
    const char *config = java_option(&tika, "-c", "--config");
    if (config && !choices->config_path) {
        verdict->config_path = process_env_path(env, config);
        choices->config_path = verdict->config_path;
    }
    TikaVersion *version = &choices->version.value;
    if (!choices->version.set && sample_has_watchdog(&verdict->sampler->sample))
        *version = TIKA_3;
    else if (!choices->version.set && !program_version(&tika, env, version))
        tika_version_parse(process_env_variable(env, "TIKA_VERSION") ?: "", version);
}

static bool forks_are_quiet(Verdict *verdict) {
    const Sample *sample = &verdict->sampler->sample;
    clock_sleep_ms(ACTIVITY_SAMPLE_MS);
    take_sample(verdict);
    for (size_t i = 0; i < sample->fork_count; i++)
        if (!sample->forks[i].gone_ms && !sample->forks[i].activity.quiet)
            return false;
    return true;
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

static void judge_metrics(Verdict *verdict) {
    uint64_t port = verdict->setup.config.metrics_port;
    parse_integer(java_option(&verdict->running.java, "--metricsPort", "--metricsPort") ?: "", &port);
    AUTO_FREE char *beside =
        verdict->tika_url && port ? http_url_beside(verdict->tika_url, (unsigned)port, "/metrics") : NULL;
    const char *url = verdict->metrics_url ?: beside;
    verdict->has_metrics = url && server_metrics(url, &verdict->metrics, &verdict->findings);
    if (!verdict->has_metrics)
        return;
    bool quiet = verdict->running.fork_count > 0 && forks_are_quiet(verdict);
    review_tika_metrics(&verdict->metrics, quiet, &verdict->findings);
}

static void judge_running(Verdict *verdict) {
    const LiveTika *tika = &verdict->running;
    char *const *cgroups = verdict->gathered.enforcing_cgroup;
    verdict->usage = usage_read(verdict->sources.root, tika->parent.process.pid, cgroups[MEMORY], cgroups[CPU]);
    review_usage(tika, &verdict->usage, &verdict->findings);
    review_temp(&verdict->setup.config, &tika->java.env, &tika->java.jvm_args, "/tmp", &verdict->findings);
    /* A Tika that takes none of our files is not half wired, only unaided. */
    if (tika->directory)
        review_wiring(tika, tika->directory, &verdict->findings);
    if (tika->wired)
        review_fit(tika, &verdict->sized.request, &verdict->sized.plan, RECYCLING_OFF, &verdict->findings);
}

static void judge_tikas_sizes(Verdict *verdict) {
    const Setup *setup = &verdict->setup;
    const Request *request = &verdict->sized.request;
    const LiveTika *tika = &verdict->running;
    Launch launch = {
        .version = setup->choices.version.value,
        .config = &setup->config,
        .env = &setup->env,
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
    if (!MODES[request->workload.mode].forks_inherit)
        review_inherited(&setup->env, live_sized(tika), &verdict->findings);
}

/* What holds of the set-up whoever sizes it, and what keeps Tika from starting alone. */
static void judge_setup(Verdict *verdict) {
    static const FindingCode SHARED[] = {FINDING_OCR_NOT_BUDGETED, FINDING_OFF_HEAP_NOT_BUDGETED,
                                         FINDING_TEMP_ON_TMPFS};
    const Setup *setup = &verdict->setup;
    const LiveTika *tika = &verdict->running;
    for (size_t i = 0; i < COUNT_OF(SHARED); i++)
        findings_add(&verdict->findings, &verdict->sized.findings, SHARED[i]);
    findings_add_all(&verdict->findings, verdict->typos);
    review_java_opts(&setup->env, &tika->java.jvm_args,
                     live_runs(tika) ? "this Tika has not read it" : "neither java nor the stock images read it",
                     &verdict->findings);
    if (setup->config.refusal && !live_runs(tika) && !verdict->tika_url)
        findings_raise(&verdict->findings, FINDING_CONFIG_REFUSED, str_format("%s", setup->config.refusal),
                       str_format("%s", setup->config.refusal_fix));
    if (verdict->sized.request.workload.no_watchdog && setup->config.resolved_jvm_args.count > 0)
        findings_raise(&verdict->findings, FINDING_CONFIG_REFUSED,
                       str_format("Tika 3 does not start with both noFork and <forkedJvmArgs>"),
                       str_format("take one of them out"));
}

/* Takes the user's config, from which the one that Tika runs with was written, if Tika's environment names it. */
static bool load_original_config(Setup *setup) {
    const char *original = process_env_variable(&setup->env, "TIKA_SIZER_CONFIG");
    if (!original)
        return false;
    AUTO_FREE char *path = process_env_path(&setup->env, original);
    Choices before = setup->choices;
    struct stat status;
    setup->choices.config_path = path;
    parse_boolean(process_env_variable(&setup->env, "TIKA_SIZER_OVERRIDE_CONFIG") ?: "",
                  &setup->choices.override_config);
    bool loaded =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && setup_load_config(setup, NULL, &(Error){0}) == 0;
    setup->choices = before;
    return loaded;
}

static void plan_again(Verdict *verdict) {
    snapshot_free(&verdict->sized);
    verdict->sized = snapshot_plan(&verdict->setup, &verdict->gathered.limits, false);
    review_sources(&verdict->gathered, &verdict->state.api, &verdict->sized.findings);
}

static void plan_from_users_sizes(Verdict *verdict, bool override_config) {
    if (override_config || !load_original_config(&verdict->setup))
        config_discard_sizes(&verdict->setup.config);
    plan_again(verdict);
}

static void observe(Verdict *verdict) {
    LiveSources sources = {
        .root = verdict->sources.root,
        .sample = &verdict->sampler->sample,
        .request = &verdict->sized.request,
        .elastic = verdict->guard.guarding && verdict->guard.elastic,
    };
    live_free(&verdict->running);
    verdict->running = live_read(&sources);
}

/* A live guard's own word on its heaps replaces the options. */
static void recognise_guard(Verdict *verdict) {
    Policy *policy = &verdict->setup.choices.policy;
    AUTO_FREE char *directory = process_env_path(&verdict->running.java.env, verdict->running.directory);
    verdict->guard = socket_ask_guard(directory);
    if (!verdict->guard.guarding)
        return;
    policy->guard = true;
    policy->gate = verdict->guard.gated;
    policy->fixed_heaps = !verdict->guard.elastic;
    plan_again(verdict);
    observe(verdict);
}

static void judge(Verdict *verdict, bool override_config) {

    if (verdict->sampler)
        observe(verdict);
    if (verdict->running.directory)
        recognise_guard(verdict);
    judge_tikas_sizes(verdict);
    review_sources(&verdict->gathered, &verdict->state.api, &verdict->findings);
    judge_setup(verdict);
    /* The sizes in a config that we wrote are not the user's. */
    if (override_config || (verdict->running.wired && verdict->config_path))
        plan_from_users_sizes(verdict, override_config);
    if (live_runs(&verdict->running))
        judge_running(verdict);
    judge_metrics(verdict);
}

int verdict_reach(Verdict *verdict, Error *error) {
    Choices *choices = &verdict->setup.choices;
    bool override_config = choices->override_config;
    choices->override_config = false; /* Tika has no such option */
    if (verdict->sampler)
        learn_config_and_version(verdict);
    TikaVersion told = TIKA_NEWEST;
    if (verdict->tika_url && server_version(verdict->tika_url, &told, &verdict->findings) && !choices->version.set)
        choices->version.value = told;
    int r = setup_load_config(&verdict->setup, NULL, error);
    if (r == 0)
        r = snapshot_take(&verdict->setup, &verdict->sources, &verdict->state, &verdict->gathered, &verdict->sized,
                          error);
    if (r < 0)
        return r;
    judge(verdict, override_config);
    findings_add_all(&verdict->sized.findings, verdict->typos);
    return 0;
}

void verdict_free(Verdict *verdict) {
    setup_free(&verdict->setup);
    gathered_free(&verdict->gathered);
    snapshot_free(&verdict->sized);
    live_free(&verdict->running);
    strings_free(&verdict->fork_args);
    findings_free(&verdict->findings);
    sampler_free(&verdict->sampler);
    free(verdict->config_path);
}
