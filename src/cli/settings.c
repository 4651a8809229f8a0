#include "cli/settings.h"

#include "base/file.h"

static Platform find_platform(bool reports, const Sources *sources, const ProcessEnv *env) {
    const char *cgroup = sources->cgroup_dir ?: "";
    if (sources->downward.directory || sources->kube.container)
        return PLATFORM_KUBERNETES;
    /* Such a report is about some other machine. */
    if (reports && (sources->stated[CPU] || sources->stated[MEMORY]))
        return PLATFORM_UNKNOWN;
    if (process_env_variable(env, "KUBERNETES_SERVICE_HOST"))
        return PLATFORM_KUBERNETES;
    if (file_exists(sources->root, ".dockerenv") || file_exists(sources->root, "run/.containerenv"))
        return PLATFORM_DOCKER;
    bool is_service = process_env_variable(env, "INVOCATION_ID") && !reports;
    return is_service || str_ends_with(cgroup, ".slice") || str_ends_with(cgroup, ".service") ? PLATFORM_SYSTEMD
                                                                                              : PLATFORM_UNKNOWN;
}

Setup setup_for(CommandId command, const Settings *settings) {
    const Sources *sources = &settings->sources;
    bool reports = command & (COMMAND_PLAN | COMMAND_CHECK | COMMAND_SUGGEST);
    Setup setup = {
        .choices = settings->choices,
        .env = process_env_own(),
        .guard_possible =
            reports || command == COMMAND_EXEC || (command == COMMAND_WATCH && sources_follow_tika(sources)),
    };
    setup.choices.policy.gate &= setup.choices.policy.guard || reports; /* those also plan for exec */
    setup.overrides = program_overrides(&(Java){0}, &setup.env);
    setup.platform = find_platform(reports, sources, &setup.env);
    /* Our /tmp is Tika's only where we size our own container. */
    if (command == COMMAND_EXEC || sources_have_own_cgroup(sources))
        setup.usual_temp_dir = str_format("%s/tmp", sources->root);
    return setup;
}
