#include "tika/setup.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "plan/constants.h"
#include "plan/inverse.h"
#include "tika/config_load.h"
#include "tika/jvm_options.h"
#include "tika/names.h"

enum { DEFAULT_PORT = 9998 };

void setup_free(Setup *setup) {
    process_env_free(&setup->env);
    config_free(&setup->config);
    start_command_free(&setup->command);
    free(setup->usual_temp_dir);
    free(setup->plugins);
}

/* Whether the config, or the link that names it, is one of the files that we would replace. */
static bool would_overwrite(const char *config_path, const struct stat *config, const char *output_dir) {
    static const char *const NAMES[] = {CONFIG_NAME, PLAN_NAME, ENV_NAME, PARENT_ARGS_NAME};
    struct stat link;
    if (!output_dir || !config_path || lstat(config_path, &link) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        AUTO_FREE char *path = str_format("%s/%s", output_dir, NAMES[i]);
        struct stat output;
        if (lstat(path, &output) == 0 && (file_same(&output, config) || file_same(&output, &link)))
            return true;
    }
    return false;
}

int setup_load_config(Setup *setup, const char *output_dir, Error *error) {
    const Choices *choices = &setup->choices;
    ConfigSource source = {
        .path = choices->config_path,
        .version = choices->version.value,
        .env = &setup->env,
        .plugins = setup->plugins,
        .override = choices->override_config,
    };
    AUTO(config_free) TikaConfig config = {0};
    int r = config_load(&source, &config, error);
    if (r < 0)
        return r;
    if (would_overwrite(source.path, &config.file, output_dir))
        return error_input(error, "%s: the output would replace this config; keep it outside --output-dir",
                           source.path);
    TikaConfig before = setup->config;
    setup->config = config;
    config = before;
    return 0;
}

void setup_take_version(Setup *setup, TikaVersion of_jar) {
    VersionChoice *version = &setup->choices.version;
    /* 4 and latest name no release, and so agree with any Tika 4. */
    bool agrees = version->value == of_jar || (version->value == TIKA_NEWEST && TIKAS[of_jar].has_json_config);
    if (version->set && !agrees) {
        version->corrected = true;
        version->stated = version->value;
    }
    version->value = of_jar;
}

static void learn_running_version(Setup *setup, TikaVersion of_jar) {
    Choices *choices = &setup->choices;
    bool same_major = TIKAS[of_jar].has_json_config == TIKAS[choices->version.value].has_json_config;
    if (choices->version.set && !same_major && !setup->doubt) {
        setup->runs_another = true;
        setup->running = of_jar;
    } else if (!setup->has_command) {
        setup->runs_another = false;
    }
    /* The guard must know what it guards, also where the command did not tell. */
    bool was_misled = setup->has_command && (setup->doubt || setup->runs_another);
    if (!was_misled || of_jar == choices->version.value || (same_major && choices->config_path))
        return;
    choices->version.value = of_jar;
    choices->config_path = NULL; /* it was read as that of the other release */
    setup_load_config(setup, NULL, &(Error){0});
}

void setup_learn_from(Setup *setup, const char *root, const Process *tika) {
    AUTO(java_free) Java java = {0};
    if (!tika->pid || java_read_whole(root, tika, &java) < 0 || !java.main)
        return;
    setup->overrides = program_overrides(&java, &java.env);
    TikaVersion of_jar = TIKA_NEWEST;
    bool may_differ = (setup->choices.version.set || setup->doubt) && !process_same(tika, &setup->examined);
    if (may_differ && program_takes_config(java.program) && program_version(&java, &java.env, &of_jar)) {
        setup->examined = *tika;
        learn_running_version(setup, of_jar);
    }
}

static bool overridden(Override override, bool configured) {
    return override == OVERRIDE_NONE ? configured : override == OVERRIDE_ON;
}

static void count_pools(const Setup *setup, Request *request) {
    Workload *workload = &request->workload;
    const TikaConfig *config = &setup->config;
    Overrides overrides = setup->overrides;
    if (!MODES[workload->mode].has_pool) {
        workload->no_watchdog |= overrides.no_fork;
        workload->pools = workload->no_watchdog ? 1 : overrides.ports ?: workload->pools;
        return;
    }
    if (!TIKAS[setup->choices.version.value].has_server_settings)
        overrides = (Overrides){0};
    bool allows_pipes = overridden(overrides.allow_pipes, config->allow_pipes);
    bool both = allows_pipes && overridden(overrides.both_pools, config->both_pools);
    /* The gate cannot run a request of /pipes again. */
    request->policy.shared_server &= !allows_pipes && !config->sets_mode;
    workload->pools = setup->choices.pools ?: both ? 2 : 1;
}

/* Each JVM takes the variables, then our argfile and its own command line, and then _JAVA_OPTIONS. */
static void take_jvm_options(const Setup *setup, Request *request) {
    static const Strings NONE = {0};
    const ProcessEnv *env = &setup->env;
    Workload *workload = &request->workload;
    bool inherits = MODES[workload->mode].forks_inherit;
    const Strings *fork_args = workload->no_watchdog ? &setup->command.java.jvm_args : &setup->config.resolved_jvm_args;
    JvmSizes fork = jvm_users_sizes(env, fork_args, STRETCH_ALL);
    JvmSizes parent = jvm_users_sizes(env, &setup->command.java.jvm_args, STRETCH_ALL);
    JvmSizes late_in_fork = jvm_users_sizes(env, inherits ? fork_args : &NONE, STRETCH_FROM_ARGUMENTS);
    JvmSizes late_in_parent = jvm_users_sizes(env, &setup->command.late_args, STRETCH_FROM_ARGUMENTS);

    /* A fork inherits whatever parent.args says, and Tika 3's watchdog has the server's heap. */
    workload->fork.soft_heap_bytes = fork.soft_heap_bytes ?: parent.soft_heap_bytes;
    workload->parent_soft_heap_bytes = parent.soft_heap_bytes;

    workload->fork.tunes_collector = fork.tunes_collector || !setup->overrides.default_collector;
    workload->parent_floor_bytes = jvm_floor_bytes(&late_in_parent);
    workload->fork_floor_bytes = max_u64(jvm_floor_bytes(&late_in_fork), inherits ? workload->parent_floor_bytes : 0);

    request->policy.fork_off_heap_bytes = jvm_off_heap_bytes(&fork);
    request->policy.parent_off_heap_bytes = MODES[workload->mode].parent_relays ? jvm_off_heap_bytes(&parent) : 0;
    workload->cache_follows_heap = TIKAS[setup->choices.version.value].has_cache && !fork.sets_cache;
    workload->fork.shared_heap = fork.shared_heap;
}

static bool may_run_ocr(const Setup *setup) {
    return setup->choices.policy.external_bytes == UNLIMITED && setup->config.ocr != OCR_EXCLUDED;
}

/* Whether the version alone, and no option, asks for OCR to be budgeted. */
static bool implies_ocr(const Setup *setup) {
    return may_run_ocr(setup) && !setup->choices.ocr.set && setup->choices.version.full;
}

Request setup_wishes(const Setup *setup) {
    const Choices *choices = &setup->choices;
    Request request = {
        .workload = setup->config.workload,
        .policy = choices->policy,
        .platform = setup->platform,
        .guard_possible = setup->guard_possible,
    };
    if (request.policy.external_bytes == UNLIMITED)
        request.policy.external_bytes =
            (may_run_ocr(setup) && choices->ocr.value) || implies_ocr(setup) ? OCR_BYTES : 0;
    request.policy.gate &= request.policy.guard;
    count_pools(setup, &request);
    take_jvm_options(setup, &request);
    return request;
}

Request setup_request(const Setup *setup, const Limits *limits, bool guard_blind) {
    Request request = setup_wishes(setup);
    request.limits = *limits;
    request.guard_blind = guard_blind;
    request_drop_charges(&request, implies_ocr(setup));
    return request;
}

Address setup_tika_address(const Setup *setup) {
    const Address *option = &setup->overrides.by_option;
    Address setting =
        TIKAS[setup->choices.version.value].has_server_settings ? setup->overrides.by_setting : (Address){0};
    const char *host = *option->host ? option->host : *setting.host ? setting.host : setup->config.host;
    Address address = {.port = option->port ?: setting.port ?: setup->config.port ?: DEFAULT_PORT};
    host = str_equal(host, "*") ? "0.0.0.0" : *host ? host + (*host == '[') : "localhost";
    snprintf(address.host, sizeof address.host, "%.*s", (int)strcspn(host, "]"), host);
    return address;
}

Ungated setup_why_ungated(const Setup *setup) {
    const TikaConfig *config = &setup->config;
    const Java *java = &setup->command.java;
    Address address = setup_tika_address(setup);
    if (config->serves_tls || setup->overrides.serves_tls)
        return UNGATED_TLS;
    if (!MODES[config->workload.mode].has_pool && setup_wishes(setup).workload.pools > 1)
        return UNGATED_PORTS;
    if (setup->choices.gate_address.port) /* a Tika that is not seen yet may have any address */
        return java->main && address_overlaps(&setup->choices.gate_address, &address) ? UNGATED_SAME_ADDRESS
                                                                                      : UNGATED_NOT;

    const char *named = java_option(java, "-c", "--config");
    bool is_config_unread = named && !setup->choices.config_path && !str_equal(path_name(named), CONFIG_NAME);
    bool is_server = java->program == PROGRAM_SERVER || java->program == PROGRAM_SERVER_PROCESS;
    if (setup->doubt || !is_server || is_config_unread)
        return setup->doubt ? UNGATED_UNWIRED : UNGATED_COMMAND;
    bool has_bad_port =
        java_option(java, "-p", "--port") && !(setup->overrides.ports && setup->overrides.by_option.port);
    if (config->hides_address || has_bad_port || address.port > UINT16_MAX)
        return UNGATED_ADDRESS;
    /* Its metrics listen on the server's host. */
    return (config->metrics_port || setup->overrides.serves_metrics) && !address_is_loopback(&address) ? UNGATED_METRICS
                                                                                                       : UNGATED_NOT;
}
