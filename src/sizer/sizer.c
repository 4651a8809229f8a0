#include "sizer/sizer.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "plan/review.h"

Sizer sizer_new(const Settings *settings, Purpose purpose) {
    Sizer sizer = {
        .settings = settings, .purpose = purpose, .env = process_env_own(), .directory = {settings->output_dir, -1}};
    sizer_recall(&sizer);
    return sizer;
}

void sizer_free(Sizer *sizer) {
    process_env_free(&sizer->env);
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
    ConfigSource source = {settings->config_path, settings->version.value, &sizer->env, settings->override_config};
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
    if (beside_tika && process_env_variable(&sizer->env, "KUBERNETES_SERVICE_HOST") && settings->pid.kind == PID_NONE &&
        !settings_have_other_source(settings))
        RAISE(findings, FINDING_OWN_CONTAINER, "");

    const Workload *workload = &sizer->request.workload;
    if (workload->mode == MODE_WATCHDOG && (!settings->config_path || workload->fork.heap_bytes))
        RAISE(findings, FINDING_XML_HEAP_WINS, workload->fork.heap_bytes ? ", and this config has one" : "");
    jvm_review_inherited(&sizer->env, true, findings);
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

int sizer_prepare(Sizer *sizer, Error *error) {
    int r = sizer_load_config(sizer, error);
    if (r == 0)
        r = sources_read_once(&sizer->sources, sizer->settings, error);
    if (r == 0)
        sizer_plan(sizer);
    return r;
}

Rendering sizer_rendering(const Sizer *sizer) {
    return (Rendering){&sizer->plan, &sizer->config, sizer->settings->output_dir};
}
