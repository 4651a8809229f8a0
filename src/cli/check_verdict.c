#include "cli/check_verdict.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/http.h"
#include "base/quantity.h"
#include "cli/check_server.h"
#include "live/activity.h"
#include "live/running_review.h"
#include "plan/review.h"
#include "tika/unaided.h"

enum { CPU_SAMPLE_MS = 400 };

static bool has_watchdog_child(const char *root, const Process *tika) {
    AUTO(process_table_free) ProcessTable processes = process_table_read(root);
    for (size_t i = 0; i < processes.count; i++) {
        AUTO(java_free) Java child = {0};
        if (processes.items[i].parent_pid == tika->pid && java_read(root, &processes.items[i], &child) == 0 &&
            child.role == ROLE_SERVER)
            return true;
    }
    return false;
}

/* The config is then found, read and resolved as the running Tika did it. */
static int adopt_running_tika(Verdict *verdict, Error *error) {
    Settings *settings = &verdict->settings;
    Sizer *sizer = &verdict->sizer;
    AUTO(java_free) Java tika = {0};
    int r = sources_find_tika(&sizer->sources, settings, error);
    if (r < 0)
        return r;
    if (running_read_java(settings->root, &sizer->sources.tika, &tika) < 0)
        return error_input(error, "--pid %d: not a Java process; --pid auto finds Tika's", sizer->sources.tika.pid);

    const char *config = java_option(&tika, "-c", "--config");
    if (config && !settings->config_path)
        settings->config_path = verdict->config_path = process_env_path(&tika.env, config);
    if (!settings->version.set && has_watchdog_child(settings->root, &tika.process))
        settings->version.value = TIKA_3;
    else if (!settings->version.set)
        tika_version_parse(process_env_variable(&tika.env, "TIKA_VERSION") ?: "", &settings->version.value);

    ProcessEnv own = sizer->env;
    sizer->env = tika.env;
    tika.env = own;
    return 0;
}

/* What can be seen beats what the model says. */
static void observe(Verdict *verdict) {
    const Running *running = &verdict->sizer.running;
    Plan *plan = &verdict->tikas;
    uint64_t largest_bytes = 0;
    for (size_t i = 0; i < running->fork_count; i++) {
        largest_bytes = max_u64(largest_bytes, running->forks[i].heap_bytes);
        plan->fork_cpus = running->forks[i].cpus;
    }
    if (running->wired)
        plan->shape = running->shape;
    plan->shape.parent_heap_bytes = running->parent.heap_bytes;
    plan->fork_heap_bytes = largest_bytes ?: running->next_heap_bytes ?: plan->fork_heap_bytes;
    plan_account(plan, &verdict->sizer.request.policy);
    if (running->wired) { /* its forks may differ in size */
        plan->total_bytes = running_budget(running, &verdict->sizer.request).total_bytes;
        plan->fits = plan->total_bytes <= plan->memory_bytes;
    }
}

static bool forks_are_quiet(const char *root, const Running *running) {
    if (running->fork_count == 0)
        return false;
    AUTO(process_table_free) ProcessTable before = process_table_read(root);
    clock_sleep_ms(CPU_SAMPLE_MS);
    AUTO(process_table_free) ProcessTable after = process_table_read(root);
    for (size_t i = 0; i < running->fork_count; i++) {
        Activity first = activity_sample(root, &before, &running->forks[i].process);
        Activity second = activity_sample(root, &after, &running->forks[i].process);
        if (!activity_quiet(&first, &second))
            return false;
    }
    return true;
}

static void review_metrics(Verdict *verdict) {
    const Settings *settings = &verdict->settings;
    uint64_t port = verdict->sizer.config.metrics_port;
    parse_integer(java_option(&verdict->sizer.running.tika, "--metricsPort", "--metricsPort") ?: "", &port);
    AUTO_FREE char *beside =
        settings->tika_url && port ? http_url_beside(settings->tika_url, (unsigned)port, "/metrics") : NULL;
    const char *url = settings->metrics_url ?: beside;
    verdict->has_metrics = url && server_metrics(url, &verdict->metrics, &verdict->findings);
    if (verdict->has_metrics)
        metrics_review(&verdict->metrics, forks_are_quiet(settings->root, &verdict->sizer.running), &verdict->findings);
}

static void review_running(Verdict *verdict) {
    const Sizer *sizer = &verdict->sizer;
    const Running *running = &sizer->running;
    verdict->usage = usage_read(verdict->settings.root, running->tika.process.pid);
    running_review_health(running, &verdict->usage, &verdict->findings);
    /* A Tika that takes none of our files is not half wired, only unaided. */
    if (running->wired || running->parent.heap_is_ours)
        running_review_wiring(running, "OUTPUT_DIR", &verdict->findings);
    if (running->wired)
        running_review_fit(running, &sizer->request, &sizer->plan, false, &verdict->findings);
}

static void judge(Verdict *verdict, bool override_config) {
    Sizer *sizer = &verdict->sizer;
    Running *running = &sizer->running;
    if (settings_follow_tika(&verdict->settings))
        running_read(verdict->settings.root, &sizer->sources.tika, &sizer->request, running);
    Launch launch = {verdict->settings.version.value, &sizer->config, &sizer->env, &running->tika.jvm_args};
    verdict->tikas = unaided_plan(&sizer->request, &launch, &verdict->fork_args);
    if (running->tika.process.pid)
        observe(verdict);
    review_unaided(&sizer->request, &verdict->tikas, &verdict->findings);
    /* In Tika 3, what the child inherits is the usual way to size it. */
    if (launch.version != TIKA_3)
        jvm_review_inherited(&sizer->env, running->wired, &verdict->findings);
    findings_copy(&verdict->findings, &sizer->findings, FINDING_LIMIT_UNREADABLE);
    findings_copy(&verdict->findings, &sizer->findings, FINDING_API_UNAVAILABLE);

    /* The sizes in a config that we wrote are not the user's. */
    if (override_config || (running->wired && verdict->config_path)) {
        config_discard_sizes(&sizer->config);
        sizer_plan(sizer);
    }
    if (running->tika.process.pid)
        review_running(verdict);
    review_metrics(verdict);
}

int verdict_reach(const Settings *settings, Verdict *verdict, Error *error) {
    verdict->settings = *settings;
    verdict->settings.override_config = false; /* Tika has no such option */
    verdict->sizer = sizer_new(&verdict->settings, PURPOSE_REPORT);
    int r = settings_follow_tika(settings) ? adopt_running_tika(verdict, error) : 0;
    if (r < 0)
        return r;
    TikaVersion told = TIKA_NEWEST;
    if (settings->tika_url && server_version(settings->tika_url, &told, &verdict->findings) && !settings->version.set)
        verdict->settings.version.value = told;

    r = sizer_prepare(&verdict->sizer, error);
    if (r == 0)
        judge(verdict, settings->override_config);
    return r;
}

void verdict_free(Verdict *verdict) {
    sizer_free(&verdict->sizer);
    strings_free(&verdict->fork_args);
    findings_free(&verdict->findings);
    free(verdict->config_path);
}
