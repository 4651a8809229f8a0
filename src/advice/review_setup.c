#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "advice/fixes.h"
#include "advice/review.h"
#include "base/cleanup.h"
#include "plan/inverse.h"
#include "plan/plan.h"
#include "tika/jvm_options.h"

#define WRAPPER_VARIABLE "JAVA_OPTS"

static Strings wrapper_options(const ProcessEnv *env) {
    Strings words = {0};
    jvm_split_arguments(process_env_variable(env, WRAPPER_VARIABLE) ?: "", SYNTAX_OF_VARIABLE, &words);
    return words;
}

void review_java_opts(const ProcessEnv *env, const Strings *jvm_args, const char *why, Findings *findings) {
    AUTO(strings_free) Strings words = wrapper_options(env);
    if (words.count > 0 && !strings_contain(jvm_args, words.items[0]))
        findings_raise(
            findings, FINDING_JAVA_OPTS_IGNORED, str_format("JAVA_OPTS is set, and %s", why),
            str_format("choose sizes with the sizer's options, and move any other option to JDK_JAVA_OPTIONS"));
}

static bool is_in_memory(const ProcessEnv *env, const char *directory) {
    AUTO_FREE char *reached = directory && *directory ? process_env_path(env, directory) : NULL;
    struct statfs file_system;
    return reached && statfs(reached, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC;
}

void review_temp(const TikaConfig *config, const ProcessEnv *env, const Strings *jvm_args, const char *usual,
                 Findings *findings) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, env, jvm_args);
    const char *directory = options.temp_dir ?: usual;
    if (is_in_memory(env, config->temp_dir))
        findings_raise(findings, FINDING_TEMP_ON_TMPFS,
                       str_format("Tika's temp directory, pipes.tempDirectory, is in memory, so spooled documents "
                                  "count against the limit"),
                       str_format("mount a disk there, or name one in pipes.tempDirectory"));
    else if (is_in_memory(env, directory))
        findings_raise(
            findings, FINDING_TEMP_ON_TMPFS,
            str_format("Tika's temp directory, %s, is in memory, so spooled documents count against the limit",
                       directory),
            str_format("mount a disk there, or start Tika with -Djava.io.tmpdir= on one"));
}

/* The last of the options that takes the first JVM's size out of the plan's hands, or NULL. */
static const char *find_winner(const Strings *options, const Request *request, const Plan *plan) {
    bool inherits = MODES[plan->shape.mode].forks_inherit;
    uint64_t heap_bytes = inherits ? plan->fork_ceiling_bytes : plan->parent_ceiling_bytes;
    Request unraised = *request;
    unraised.workload.parent_floor_bytes = 0;
    unraised.workload.fork_floor_bytes = 0;
    Plan usual = request->workload.parent_floor_bytes ? plan_make(&unraised) : *plan;
    uint64_t usual_bytes = inherits ? usual.fork_ceiling_bytes : usual.shape.parent_heap_bytes;

    const char *winner = NULL;
    for (size_t i = 0; i < options->count; i++) {
        JvmSizes sizes = jvm_users_sizes(&(ProcessEnv){0}, &(Strings){options->items + i, 1}, STRETCH_FROM_ARGUMENTS);
        if ((sizes.heap_bytes && sizes.heap_bytes != heap_bytes) || (sizes.cpus && sizes.cpus != plan->cores) ||
            jvm_floor_bytes(&sizes) > usual_bytes)
            winner = options->items[i];
    }
    return winner;
}

static void review_command_line(const Setup *setup, const Request *request, const Plan *plan, Findings *findings) {
    const StartCommand *command = &setup->command;
    AUTO(strings_free) Strings wrappers = wrapper_options(&setup->env);
    bool unseen = !command->java.main;
    const char *winner = find_winner(unseen ? &wrappers : &command->late_args, request, plan);
    if (!start_command_may_read(command, WRAPPER_VARIABLE))
        review_java_opts(&setup->env, &command->java.jvm_args, "the command does not read it", findings);
    if (!winner)
        return;

    const char *place = strings_contain(&wrappers, winner) ? WRAPPER_VARIABLE : "the command";
    bool inherits = MODES[plan->shape.mode].forks_inherit;
    bool idle_watchdog = inherits && !request->workload.no_watchdog && !request->workload.parent_floor_bytes;
    findings_raise(findings, FINDING_COMMAND_LINE_WINS,
                   str_format("%s has %s, which comes after parent.args, %s", place, winner,
                              unseen          ? "if the command passes it to java"
                              : idle_watchdog ? "but reaches only the watchdog, and not the server"
                              : inherits      ? "so the server does not get the usual size"
                                              : "so the parent does not get the usual size"),
                   str_format("take %s out of %s; %s", winner, place,
                              inherits ? "to bound the server's heap, pass --max-heap"
                                       : "to choose the parent's heap, pass --parent-heap"));
    if (idle_watchdog || (unseen && !strstr(text_str(&command->source), WRAPPER_VARIABLE)))
        findings_soften(findings, FINDING_COMMAND_LINE_WINS);
}

void review_inherited(const ProcessEnv *env, bool sized, Findings *findings) {
    static const char *const VARIABLES[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", VARIABLE_READ_LAST};
    AUTO(text_free) Text names = {0};
    const char *effect = sized ? "the sizer's values replace it"
                               : "it holds wherever no later option sets one, and an -Xmx beats Tika's own percentage";
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        if (jvm_variable_sets_size(env, VARIABLES[i]))
            text_add(&names, "%s%s", names.length ? " and " : "", VARIABLES[i]);
    if (jvm_variable_sets_size(env, VARIABLE_READ_LAST))
        effect = VARIABLE_READ_LAST " beats every other setting, so no plan holds";
    if (names.length)
        findings_raise(
            findings, FINDING_INHERITED_JVM_OPTIONS,
            str_format("%s sets a heap or a CPU count, and every JVM that Tika starts inherits it; %s", names.data,
                       effect),
            str_format("take -Xmx, -Xms, -XX:MaxRAMPercentage and -XX:ActiveProcessorCount out of %s", names.data));
}

static void review_missing_jar(const char *jar, Findings *findings) {
    findings_raise(findings, FINDING_NOT_WIRED, str_format("the command's jar, %s, does not exist", jar),
                   str_format("give java the path of Tika's server jar, or start it from the directory that has it"));
}

static void review_doubt(Doubt doubt, Findings *findings) {
    static const struct {
        const char *cause;
        const char *fix;
    } DOUBTS[] = {
        [DOUBT_COMMAND] = {"no java command can be read with certainty from the command",
                           "put tika-sizer right in front of java; or, for Tika 4, start it with -c \"$TIKA_CONFIG\" "
                           "and pass --wired; or, only if the jar is Tika 3's, pass --tika-version 3"},
        [DOUBT_PROGRAM] = {"the command's JVM does not run a server of Tika 2 or later",
                           "put tika-sizer right in front of Tika's own java; or pass --wired with --tika-version, if "
                           "this JVM is to have the heap of Tika's first"},
        [DOUBT_VERSION] = {"neither the jars nor the config tell which Tika this is", "pass --tika-version"},
        [DOUBT_CONFIG] = {"the command cannot be made to give Tika 4 the sizer's " CONFIG_NAME,
                          "start Tika with -c \"$TIKA_CONFIG\", and give your own config as --config"},
        [DOUBT_TWO_CONFIGS] = {"there are two configs",
                               "--config and the command's -c name two files; take one of them out"},
    };
    findings_raise(findings, FINDING_NOT_WIRED,
                   str_format("%s, so Tika sizes itself as it does unaided", DOUBTS[doubt].cause),
                   str_format("%s", DOUBTS[doubt].fix));
}

static void review_idle_options(const Setup *setup, const Request *request, Findings *findings) {
    const Choices *choices = &setup->choices;
    const ModeFacts *mode = &MODES[request->workload.mode];
    const VersionChoice *version = &choices->version;
    AUTO_FREE char *stated = str_format("--tika-version %s", TIKAS[version->stated].option);
    AUTO_FREE char *of_jar = str_format("the jar is Tika %s", TIKAS[version->value].option);
    const struct {
        bool is_idle;
        const char *option;
        const char *why;
    } options[] = {
        {version->corrected, stated, of_jar},
        {!mode->has_pool && choices->pools, "--pools", "Tika 3 has a server for each port, and no pool"},
        {!mode->parent_relays && choices->policy.parent_heap_bytes, "--parent-heap",
         "Tika 3's watchdog parses nothing"},
        {choices->ocr.value && setup->config.ocr == OCR_EXCLUDED, "--ocr", "the config turns OCR off"},
    };
    AUTO(text_free) Text message = {0};
    AUTO(text_free) Text fix = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!options[i].is_idle)
            continue;
        text_add(&message, "%s%s has no effect, as %s", message.length ? "; " : "", options[i].option, options[i].why);
        text_add(&fix, "%s%s", fix.length ? " and " : "leave out ", options[i].option);
    }
    if (message.length)
        findings_raise(findings, FINDING_LIKELY_SLIP, str_format("%s", message.data), str_format("%s", fix.data));
}

static char *fix_for_charge(const Request *with, const Request *without) {
    uint64_t limit_bytes =
        smallest_working_limit_bytes(with, plan_memory_bytes(with), troubles_beside_charges(without));
    return limit_bytes ? fix_set_limit(with, MEMORY, limit_bytes) : fix_memory(with);
}

static void review_charges(const Request *request, Findings *findings) {
    const Charges *unbudgeted = &request->unbudgeted;
    Request with_ocr = *request;
    with_ocr.policy.external_bytes += unbudgeted->ocr_bytes;
    if (unbudgeted->ocr_bytes)
        findings_raise(findings, FINDING_OCR_NOT_BUDGETED,
                       str_format("Tika can run tesseract, and the plan leaves it no memory"),
                       fix_for_charge(&with_ocr, request));

    uint64_t off_heap_bytes = max_u64(unbudgeted->fork_off_heap_bytes, unbudgeted->parent_off_heap_bytes);
    if (!off_heap_bytes)
        return;
    Request with_all = with_ocr;
    with_all.policy.fork_off_heap_bytes = unbudgeted->fork_off_heap_bytes;
    with_all.policy.parent_off_heap_bytes = unbudgeted->parent_off_heap_bytes;
    AUTO_FREE char *fix = fix_for_charge(&with_all, &with_ocr);
    findings_raise(findings, FINDING_OFF_HEAP_NOT_BUDGETED,
                   str_format("-XX:MaxDirectMemorySize and -XX:MaxMetaspaceSize let a JVM take %s more, and the "
                              "plan has no room for that",
                              label_mib(off_heap_bytes).text),
                   str_format("lower those options; or %s", fix));
}

void review_setup(const Setup *setup, const Request *request, const Plan *plan, Findings *findings) {
    const Choices *choices = &setup->choices;
    if (MODES[request->workload.mode].forks_inherit && request->workload.fork.heap_bytes)
        findings_raise(findings, FINDING_XML_HEAP_WINS,
                       str_format("in Tika 3 an -Xmx under <forkedJvmArgs> in the XML config wins over parent.args, "
                                  "and this config has one"),
                       str_format("keep -Xmx out of <forkedJvmArgs>, and the heap follows the limit"));
    if (setup->config.ocr == OCR_SET_UP && !choices->ocr.set && !choices->version.full &&
        choices->policy.external_bytes == UNLIMITED)
        findings_raise(findings, FINDING_OCR_NOT_BUDGETED,
                       str_format("the config sets up tesseract, and the plan leaves it no memory"),
                       str_format("pass --ocr"));
    review_charges(request, findings);
    review_idle_options(setup, request, findings);
    if (setup->doubt == DOUBT_NO_JAR)
        review_missing_jar(setup->command.java.main, findings);
    else if (setup->doubt)
        review_doubt(setup->doubt, findings);
    else
        review_inherited(&setup->env, true, findings);
    if (setup->has_command && !setup->doubt)
        review_command_line(setup, request, plan, findings);
    review_temp(&setup->config, &setup->env, &setup->command.java.jvm_args, setup->usual_temp_dir, findings);
    findings_soften(findings, FINDING_TEMP_ON_TMPFS);
}

void review_running_version(const Setup *setup, Findings *findings) {
    const char *running = TIKAS[setup->running].option;
    if (!setup->runs_another)
        return;
    findings_raise(
        findings, FINDING_NOT_WIRED,
        str_format("the jar that runs is Tika %s, and --tika-version had it sized as another release", running),
        str_format("pass --tika-version %s%s, and restart the sizer and Tika", running,
                   setup->has_command && TIKAS[setup->running].has_json_config
                       ? " and --wired, start Tika with -c \"$TIKA_CONFIG\""
                       : ""));
}

void review_own_container(const Sources *sources, const ProcessEnv *env, Findings *findings) {
    if (sources->pid.kind == PID_NONE && sources_have_own_cgroup(sources) &&
        process_env_variable(env, "KUBERNETES_SERVICE_HOST"))
        findings_raise(
            findings, FINDING_OWN_CONTAINER,
            str_format("sizing from the sizer's own container, whose limits are not Tika's"),
            str_format("pass --downward-dir or --kube-container; if Tika does share this container, pass --pid self"));
}
