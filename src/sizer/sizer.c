#include "sizer/sizer.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/label.h"
#include "output/baseline.h"
#include "output/plan_json.h"
#include "plan/review.h"
#include "sizer/running_review.h"
#include "tika/json_text.h"

/* Tika is waiting, so the API server gets little time where another source can stand in for it. */
enum { API_WAIT_MS = 2000, SOLE_API_WAIT_MS = 10000, SOLE_API_RETRY_MS = 250 };

/* A single write starts from what it sees, unless it looks for a Tika that may be down. */
static bool keeps_baseline(const Sizer *sizer) {
    const Settings *settings = sizer->settings;
    if (sizer->purpose == PURPOSE_WATCH && (settings->downward.directory || settings->kube_container))
        return true;
    return sizer->purpose != PURPOSE_REPORT && settings_follow_tika(settings);
}

Sizer sizer_new(const Settings *settings, Purpose purpose) {
    Sizer sizer = {.settings = settings,
                   .purpose = purpose,
                   .view = view_own(),
                   .directory = {settings->output_dir, -1}};
    if (keeps_baseline(&sizer))
        sizer.sources.baseline = baseline_load(settings->output_dir);
    return sizer;
}

void sizer_free(Sizer *sizer) {
    view_free(&sizer->view);
    config_free(&sizer->config);
    sources_free(&sizer->sources);
    findings_free(&sizer->findings);
    directory_close(&sizer->directory);
    strings_free(&sizer->argfiles);
    history_free(&sizer->history);
    running_free(&sizer->running);
    announced_free(&sizer->announced);
}

/* Whether the config, or the link that names it, is one of the files that we would replace. */
static bool would_overwrite(const Sizer *sizer, const struct stat *config) {
    static const char *const NAMES[] = {CONFIG_NAME, PLAN_NAME, ENV_NAME, PARENT_ARGS_NAME};
    const Settings *settings = sizer->settings;
    struct stat link;
    if (sizer->purpose == PURPOSE_REPORT || !settings->config_path || lstat(settings->config_path, &link) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        AUTO_FREE char *path = str_format("%s/%s", settings->output_dir, NAMES[i]);
        struct stat output;
        if (lstat(path, &output) == 0 && (file_same(&output, config) || file_same(&output, &link)))
            return true;
    }
    return false;
}

int sizer_load_config(Sizer *sizer, Error *error) {
    const Settings *settings = sizer->settings;
    ConfigSource source = {settings->config_path, settings->version.value, &sizer->view,
                           settings->override_config};
    AUTO(config_free) TikaConfig config = {0};
    int r = config_load(&source, &config, error);
    if (r < 0)
        return r;
    if (would_overwrite(sizer, &config.file))
        return error_input(error, "%s: the output would replace this config; keep it outside --output-dir",
                           source.path);
    TikaConfig before = sizer->config;
    sizer->config = config;
    config = before;
    return 0;
}

Request sizer_request(const Sizer *sizer, const Limits *limits) {
    Request request = {*limits, sizer->config.workload, sizer->settings->policy};
    if (sizer->settings->pools && request.workload.mode != MODE_WATCHDOG)
        request.workload.pools = sizer->settings->pools;
    return request;
}

static void review_setup(Sizer *sizer) {
    const Settings *settings = sizer->settings;
    Findings *findings = &sizer->findings;
    if (*sizer->sources.api.error.text)
        RAISE(findings, FINDING_API_UNAVAILABLE, sizer->sources.api.error.text);
    if (*sizer->sources.tika_error.text)
        RAISE(findings, FINDING_LIMIT_UNREADABLE, sizer->sources.tika_error.text);

    bool beside_tika = sizer->purpose == PURPOSE_WRITE || sizer->purpose == PURPOSE_WATCH;
    if (beside_tika && view_variable(&sizer->view, "KUBERNETES_SERVICE_HOST") &&
        settings->pid.kind == PID_NONE && !settings_have_other_source(settings))
        RAISE(findings, FINDING_OWN_CONTAINER, "");

    const Workload *workload = &sizer->request.workload;
    if (workload->mode == MODE_WATCHDOG && (!settings->config_path || workload->fork.heap_bytes))
        RAISE(findings, FINDING_XML_HEAP_WINS, workload->fork.heap_bytes ? ", and this config has one" : "");
    jvm_review_inherited(&sizer->view, true, findings);
    for (char **word = settings->operands; sizer->purpose == PURPOSE_EXEC && *word; word++)
        if (jvm_argument_bears_on_size(*word))
            RAISE(findings, FINDING_COMMAND_LINE_WINS, *word);
}

void sizer_plan(Sizer *sizer) {
    sizer->request = sizer_request(sizer, &sizer->sources.limits);
    sizer->plan = plan_make(&sizer->request);
    findings_free(&sizer->findings);
    review_plan(&sizer->request, &sizer->plan, &sizer->findings);
    review_setup(sizer);
}

static int gather_with_api(Sizer *sizer, Error *error) {
    Sources trial = {.baseline = sizer->sources.baseline};
    bool sole = sources_read(&trial, sizer->settings, error) == -EAGAIN;
    sources_free(&trial);

    uint64_t deadline_ms = clock_ms(CLOCK_MONOTONIC) + (sole ? SOLE_API_WAIT_MS : API_WAIT_MS);
    for (uint64_t pause_ms = SOLE_API_RETRY_MS;
         sources_ask_api(&sizer->sources.api, sizer->settings, deadline_ms) == -EIO && sole &&
         clock_ms(CLOCK_MONOTONIC) + pause_ms < deadline_ms;
         pause_ms *= 2)
        clock_sleep_ms(pause_ms);
    return sources_read(&sizer->sources, sizer->settings, error);
}

int sizer_prepare(Sizer *sizer, Error *error) {
    int r = sizer_load_config(sizer, error);
    if (r == 0)
        r = sizer->settings->kube_container ? gather_with_api(sizer, error)
                                            : sources_read(&sizer->sources, sizer->settings, error);
    if (r == 0)
        sizer_plan(sizer);
    return r;
}

Rendering sizer_rendering(const Sizer *sizer) {
    return (Rendering){&sizer->plan, &sizer->config, sizer->settings->output_dir};
}

static int write_for_tika(Sizer *sizer, Error *error) {
    bool first = sizer->directory.fd < 0 && sizer->history.count == 0;
    int r = directory_claim(&sizer->directory, error);
    if (r < 0)
        return r;
    if (sizer->purpose == PURPOSE_WATCH && first) {
        sizer->history = history_load(&sizer->directory);
        history_observe(&sizer->history, &sizer->directory);
    }

    Rendering rendering = sizer_rendering(sizer);
    AUTO(batch_free) Batch batch = {0};
    /* First, so that no crash can leave a baseline above the files' limits. */
    if (keeps_baseline(sizer) && sizer->sources.baseline.reading.answered)
        batch_add(&batch, BASELINE_NAME, render_baseline(&sizer->sources.baseline), ACCESS_PUBLIC);
    publish_add_files(&batch, &sizer->directory, &sizer->argfiles, &sizer->request, &rendering);
    r = directory_write(&sizer->directory, &batch, error);
    if (sizer->purpose == PURPOSE_WATCH && r != 0)
        history_observe(&sizer->history, &sizer->directory);
    return r;
}

static void review_running(Sizer *sizer) {
    const Settings *settings = sizer->settings;
    Running *running = &sizer->running;
    running_free(running);
    if (sizer->sources.tika_runs && !*sizer->sources.tika_error.text)
        running_read(settings->root, &sizer->sources.tika, &sizer->request, running);
    if (!running->tika.process.pid)
        return;
    jvm_review_inherited(&running->tika.view, running->wired, &sizer->findings);
    running_review_wiring(running, settings->output_dir, &sizer->findings);
    running_review_fit(running, &sizer->request, &sizer->plan, settings->recycle_forks, &sizer->findings);
}

static void prune_history(Sizer *sizer) {
    const Running *running = &sizer->running;
    uint64_t *starts_ms = NULL;
    size_t count = 0;
    for (; running->tika.process.pid && count <= running->fork_count; count++) {
        starts_ms = array_grow(starts_ms, count, sizeof *starts_ms);
        starts_ms[count] =
            process_start_ms(count ? &running->forks[count - 1].process : &running->parent.process);
    }
    history_prune(&sizer->history, starts_ms, count);
    free(starts_ms);
}

/* plan.json goes last, as it marks the set complete and holds the findings about what runs. */
static int write_records(Sizer *sizer, Error *error) {
    Rendering rendering = sizer_rendering(sizer);
    json_auto_t *plan = plan_to_json(&rendering, &sizer->request.limits, &sizer->findings);
    Text content = {0};
    json_text_add(&content, plan);
    AUTO(batch_free) Batch batch = {0};
    if (sizer->purpose == PURPOSE_WATCH) {
        prune_history(sizer);
        batch_add(&batch, HISTORY_NAME, render_history(&sizer->history), ACCESS_PUBLIC);
    }
    batch_add(&batch, PLAN_NAME, content, access_like(&sizer->config.file));
    return directory_write(&sizer->directory, &batch, error);
}

int sizer_publish(Sizer *sizer, Error *error) {
    int r = write_for_tika(sizer, error);
    review_running(sizer);
    if (r >= 0)
        r = write_records(sizer, error);
    if (r >= 0)
        announce_plan(&sizer->announced, &sizer->plan, &sizer->request.limits);
    return r < 0 ? r : 0;
}
