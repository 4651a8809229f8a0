#include "sizer/setup_review.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "tika/jvm_options.h"
#include "tika/jvm_quoting.h"

#define WRAPPER_VARIABLE "JAVA_OPTS"

static Strings wrapper_options(const ProcessEnv *env) {
    Strings words = {0};
    jvm_split_arguments(process_env_variable(env, WRAPPER_VARIABLE) ?: "", SYNTAX_OF_VARIABLE, &words);
    return words;
}

void setup_review_java_opts(const ProcessEnv *env, const Strings *jvm_args, const char *why, Findings *findings) {
    AUTO(strings_free) Strings words = wrapper_options(env);
    if (words.count > 0 && !strings_contain(jvm_args, words.items[0]))
        RAISE(findings, FINDING_JAVA_OPTS_IGNORED, why);
}

static bool is_in_memory(const ProcessEnv *env, const char *directory) {
    AUTO_FREE char *reached = directory && *directory ? process_env_path(env, directory) : NULL;
    struct statfs file_system;
    return reached && statfs(reached, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC;
}

void setup_review_temp(const TikaConfig *config, const ProcessEnv *env, const Strings *jvm_args, const char *usual,
                       Findings *findings) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, env, jvm_args);
    const char *directory = options.temp_dir ?: usual;
    if (is_in_memory(env, config->temp_dir))
        RAISE(findings, FINDING_TEMP_ON_TMPFS, "pipes.tempDirectory", "name one in pipes.tempDirectory");
    else if (is_in_memory(env, directory))
        RAISE(findings, FINDING_TEMP_ON_TMPFS, directory, "start Tika with -Djava.io.tmpdir= on one");
}

/* The last of the options that takes the first JVM's size out of the plan's hands, or NULL. */
static const char *find_winner(const Strings *options, const Request *request, const Plan *plan) {
    bool tika_3 = plan->shape.mode == MODE_WATCHDOG;
    uint64_t heap_bytes = tika_3 ? plan->fork_ceiling_bytes : plan->parent_ceiling_bytes;
    Request unraised = *request;
    unraised.workload.parent_floor_bytes = 0;
    unraised.workload.fork_floor_bytes = 0;
    Plan usual = request->workload.parent_floor_bytes ? plan_make(&unraised) : *plan;
    uint64_t usual_bytes = tika_3 ? usual.fork_ceiling_bytes : usual.shape.parent_heap_bytes;

    const char *winner = NULL;
    for (size_t i = 0; i < options->count; i++) {
        JvmSizes sizes = jvm_users_sizes(&(ProcessEnv){0}, &(Strings){options->items + i, 1}, STRETCH_FROM_ARGUMENTS);
        if ((sizes.heap_bytes && sizes.heap_bytes != heap_bytes) || (sizes.cpus && sizes.cpus != plan->cores) ||
            jvm_floor_bytes(&sizes) > usual_bytes)
            winner = options->items[i];
    }
    return winner;
}

static void review_command_line(const Inputs *inputs, const Request *request, const Plan *plan, Findings *findings) {
    const StartCommand *command = &inputs->command;
    AUTO(strings_free) Strings wrappers = wrapper_options(&inputs->env);
    bool unseen = !command->java.main;
    const char *winner = find_winner(unseen ? &wrappers : &command->late_args, request, plan);
    if (!start_command_may_read(command, WRAPPER_VARIABLE))
        setup_review_java_opts(&inputs->env, &command->java.jvm_args, "the command does not read it", findings);
    if (!winner)
        return;

    const char *place = strings_contain(&wrappers, winner) ? WRAPPER_VARIABLE : "the command";
    bool tika_3 = plan->shape.mode == MODE_WATCHDOG;
    bool idle_watchdog = tika_3 && !request->workload.no_watchdog && !request->workload.parent_floor_bytes;
    RAISE(findings, FINDING_COMMAND_LINE_WINS, winner, place,
          unseen          ? "if the command passes it to java"
          : idle_watchdog ? "but reaches only the watchdog, and not the server"
          : tika_3        ? "so the server does not get the usual size"
                          : "so the parent does not get the usual size",
          tika_3 ? "to bound the server's heap, pass --max-heap" : "to choose the parent's heap, pass --parent-heap");
    if (idle_watchdog || (unseen && !strstr(text_str(&command->source), WRAPPER_VARIABLE)))
        findings_soften(findings, FINDING_COMMAND_LINE_WINS);
}

void setup_review(const Inputs *inputs, const Request *request, const Plan *plan, Findings *findings) {
    const Settings *settings = &inputs->settings;
    bool own_cgroup = settings->pid.kind == PID_NONE && !settings_have_other_source(settings);
    bool beside_tika = inputs->purpose == PURPOSE_WRITE || inputs->purpose == PURPOSE_WATCH;
    if (settings->slips)
        findings_add_all(findings, settings->slips);
    if (beside_tika && own_cgroup && process_env_variable(&inputs->env, "KUBERNETES_SERVICE_HOST"))
        RAISE(findings, FINDING_OWN_CONTAINER, "");
    if (request->workload.mode == MODE_WATCHDOG && request->workload.fork.heap_bytes)
        RAISE(findings, FINDING_XML_HEAP_WINS, "");
    if (inputs->config.ocr == OCR_SET_UP && !settings->ocr.set && !settings->version.full &&
        settings->policy.external_bytes == UNLIMITED)
        RAISE(findings, FINDING_OCR_NOT_BUDGETED, "the config sets up", "pass --ocr");
    jvm_review_inherited(&inputs->env, true, findings);
    if (inputs->purpose == PURPOSE_EXEC)
        review_command_line(inputs, request, plan, findings);

    /* Our /tmp is Tika's only where we size our own container. */
    bool tikas_files = inputs->purpose == PURPOSE_EXEC || own_cgroup || settings->pid.kind == PID_SELF;
    AUTO_FREE char *usual = str_format("%s/tmp", settings->root);
    setup_review_temp(&inputs->config, &inputs->env, &inputs->command.java.jvm_args, tikas_files ? usual : NULL,
                      findings);
    findings_soften(findings, FINDING_TEMP_ON_TMPFS);
}
