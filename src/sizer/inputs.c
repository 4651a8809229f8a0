#include "sizer/inputs.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "output/names.h"
#include "plan/constants.h"

Inputs inputs_new(const Settings *settings, Purpose purpose) {
    return (Inputs){.settings = *settings, .purpose = purpose, .env = process_env_own()};
}

void inputs_free(Inputs *inputs) {
    process_env_free(&inputs->env);
    config_free(&inputs->config);
}

/* Whether the config, or the link that names it, is one of the files that we would replace. */
static bool would_overwrite(const Inputs *inputs, const struct stat *config) {
    static const char *const NAMES[] = {CONFIG_NAME, PLAN_NAME, ENV_NAME, PARENT_ARGS_NAME};
    const Settings *settings = &inputs->settings;
    struct stat link;
    if (inputs->purpose == PURPOSE_REPORT || !settings->config_path || lstat(settings->config_path, &link) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        AUTO_FREE char *path = str_format("%s/%s", settings->output_dir, NAMES[i]);
        struct stat output;
        if (lstat(path, &output) == 0 && (file_same(&output, config) || file_same(&output, &link)))
            return true;
    }
    return false;
}

int inputs_load_config(Inputs *inputs, Error *error) {
    const Settings *settings = &inputs->settings;
    ConfigSource source = {
        .path = settings->config_path,
        .version = settings->version.value,
        .env = &inputs->env,
        .override = settings->override_config,
    };
    AUTO(config_free) TikaConfig config = {0};
    int r = config_load(&source, &config, error);
    if (r < 0)
        return r;
    if (would_overwrite(inputs, &config.file))
        return error_input(error, "%s: the output would replace this config; keep it outside --output-dir",
                           source.path);
    TikaConfig before = inputs->config;
    inputs->config = config;
    config = before;
    return 0;
}

static bool forks_use_zgc(const Inputs *inputs) {
    AUTO(jvm_options_free) JvmOptions inherited = {0};
    jvm_options_launch(&inherited, &inputs->env, &(Strings){0});
    return inherited.sizes.shared_heap || inputs->config.workload.fork.shared_heap;
}

Request inputs_request(const Inputs *inputs, const Limits *limits) {
    const Settings *settings = &inputs->settings;
    Request request = {.limits = *limits, .workload = inputs->config.workload, .policy = settings->policy};
    if (request.policy.external_bytes == UNLIMITED)
        request.policy.external_bytes = settings->ocr ? OCR_BYTES : 0;
    if (settings->pools && request.workload.mode != MODE_WATCHDOG)
        request.workload.pools = settings->pools;
    if (policy_elastic(&request.policy) && forks_use_zgc(inputs))
        request.policy.fixed_heaps = true;
    return request;
}
