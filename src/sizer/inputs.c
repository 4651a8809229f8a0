#include "sizer/inputs.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "output/names.h"
#include "plan/constants.h"

static Platform find_platform(const Inputs *inputs) {
    const Settings *settings = &inputs->settings;
    const char *cgroup = settings->cgroup_dir ?: "";
    if (settings->downward.directory || settings->kube_container)
        return PLATFORM_KUBERNETES;
    /* Such a report is about some other machine. */
    if (inputs->purpose == PURPOSE_REPORT && (settings->stated[CPU] || settings->stated[MEMORY]))
        return PLATFORM_UNKNOWN;
    if (process_env_variable(&inputs->env, "KUBERNETES_SERVICE_HOST"))
        return PLATFORM_KUBERNETES;
    if (file_exists(settings->root, ".dockerenv") || file_exists(settings->root, "run/.containerenv"))
        return PLATFORM_DOCKER;
    bool is_service = process_env_variable(&inputs->env, "INVOCATION_ID") && inputs->purpose != PURPOSE_REPORT;
    return is_service || str_ends_with(cgroup, ".slice") || str_ends_with(cgroup, ".service") ? PLATFORM_SYSTEMD
                                                                                              : PLATFORM_UNKNOWN;
}

Inputs inputs_new(const Settings *settings, Purpose purpose) {
    Inputs inputs = {.settings = *settings, .purpose = purpose, .env = process_env_own()};
    inputs.overrides = program_overrides(&(Java){0}, &inputs.env);
    inputs.platform = find_platform(&inputs);
    return inputs;
}

bool inputs_observe(const Inputs *inputs) {
    if (inputs->purpose == PURPOSE_EXEC)
        return inputs->settings.policy.guard;
    return inputs->purpose == PURPOSE_WATCH && settings_follow_tika(&inputs->settings);
}

void inputs_free(Inputs *inputs) {
    process_env_free(&inputs->env);
    config_free(&inputs->config);
    start_command_free(&inputs->command);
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

static bool overridden(Override override, bool configured) {
    return override == OVERRIDE_NONE ? configured : override == OVERRIDE_ON;
}

static void count_pools(const Inputs *inputs, Workload *workload) {
    const TikaConfig *config = &inputs->config;
    Overrides overrides = inputs->overrides;
    if (workload->mode == MODE_WATCHDOG) {
        workload->no_watchdog |= overrides.no_fork;
        workload->pools = workload->no_watchdog ? 1 : overrides.ports ?: workload->pools;
        return;
    }
    if (inputs->settings.version.value < TIKA_4_3)
        overrides = (Overrides){0};
    bool both =
        overridden(overrides.allow_pipes, config->allow_pipes) && overridden(overrides.both_pools, config->both_pools);
    workload->pools = inputs->settings.pools ?: both ? 2 : 1;
}

/* Each JVM takes the variables, then our argfile and its own command line, and then _JAVA_OPTIONS. */
static void take_jvm_options(const Inputs *inputs, Request *request) {
    static const Strings NONE = {0};
    const ProcessEnv *env = &inputs->env;
    Workload *workload = &request->workload;
    bool tika_3 = workload->mode == MODE_WATCHDOG;
    const Strings *fork_args =
        workload->no_watchdog ? &inputs->command.java.jvm_args : &inputs->config.resolved_jvm_args;
    JvmSizes fork = jvm_users_sizes(env, fork_args, STRETCH_ALL);
    JvmSizes parent = jvm_users_sizes(env, &inputs->command.java.jvm_args, STRETCH_ALL);
    JvmSizes late_in_fork = jvm_users_sizes(env, tika_3 ? fork_args : &NONE, STRETCH_FROM_ARGUMENTS);
    JvmSizes late_in_parent = jvm_users_sizes(env, &inputs->command.late_args, STRETCH_FROM_ARGUMENTS);

    /* A fork inherits whatever parent.args says, and Tika 3's watchdog has the server's heap. */
    workload->fork.soft_heap_bytes = fork.soft_heap_bytes ?: parent.soft_heap_bytes;
    workload->parent_soft_heap_bytes = parent.soft_heap_bytes;
    workload->fork.has_fraction = fork.has_fraction || parent.has_fraction;
    workload->fork.tunes_collector = fork.tunes_collector || !inputs->overrides.default_collector;
    workload->parent_floor_bytes = jvm_floor_bytes(&late_in_parent);
    workload->fork_floor_bytes = max_u64(jvm_floor_bytes(&late_in_fork), tika_3 ? workload->parent_floor_bytes : 0);

    request->policy.fork_off_heap_bytes = jvm_off_heap_bytes(&fork);
    request->policy.parent_off_heap_bytes = tika_3 ? 0 : jvm_off_heap_bytes(&parent);
    request->policy.fixed_heaps |= request->policy.guard && fork.shared_heap;
}

static bool may_run_ocr(const Inputs *inputs) {
    return inputs->settings.policy.external_bytes == UNLIMITED && inputs->config.ocr != OCR_EXCLUDED;
}

bool inputs_imply_ocr(const Inputs *inputs) {
    return may_run_ocr(inputs) && !inputs->settings.ocr.set && inputs->settings.version.full;
}

Request inputs_request(const Inputs *inputs, const Limits *limits) {
    const Settings *settings = &inputs->settings;
    Request request = {
        .limits = *limits,
        .workload = inputs->config.workload,
        .policy = settings->policy,
        .platform = inputs->platform,
        .guard_possible = inputs->purpose == PURPOSE_REPORT || inputs->purpose == PURPOSE_EXEC ||
                          (inputs->purpose == PURPOSE_WATCH && settings_follow_tika(settings)),
    };
    if (request.policy.external_bytes == UNLIMITED)
        request.policy.external_bytes =
            (may_run_ocr(inputs) && settings->ocr.value) || inputs_imply_ocr(inputs) ? OCR_BYTES : 0;
    count_pools(inputs, &request.workload);
    take_jvm_options(inputs, &request);
    return request;
}
