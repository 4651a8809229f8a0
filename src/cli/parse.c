#include "cli/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/http.h"
#include "cli/options.h"
#include "cli/typos.h"
#include "daemon/private_dir.h"

enum { DEFAULT_INTERVAL_MS = 10000, DEFAULT_GRACE_MS = 30000, DEFAULT_TIMEOUT_MS = 300000 };

static bool takes_help_or_version(const char *word, Invocation *invocation) {
    if (str_equal(word, "--help") || str_equal(word, "-h"))
        invocation->wants = WANTS_HELP;
    else if (str_equal(word, "--version"))
        invocation->wants = WANTS_VERSION;
    return invocation->wants != WANTS_RUN;
}

static const Command *find_command(const char *name) {
    const Command *command = COMMANDS;
    while (command->name && !str_equal(command->name, name))
        command++;
    return command->name ? command : NULL;
}

/* The option that a word such as --cpus or --cpus=2 names, or NULL. */
static const Option *find_option(const char *word) {
    const char *end = word + strcspn(word, "=");
    const Option *option = OPTIONS;
    while (option->name && (!str_after(word, "--") || str_after(word + 2, option->name) != end))
        option++;
    return option->name ? option : NULL;
}

/* Takes one flag and its value from *words. A later flag replaces an earlier one. */
static int take_flag(char ***words, const Command *command, const char **given, Error *error) {
    const char *word = *(*words)++;
    int length = (int)strcspn(word, "=");
    const Option *option = find_option(word);
    if (!option)
        return error_input(error, "unknown option %.*s; see tika-sizer %s --help", length, word, command->name);
    if (command->id == COMMAND_WRITE && str_equal(option->name, "guard"))
        return error_input(error, "write refuses --guard, as nothing would stay to guard; use exec or watch --pid");
    if (!(option->commands & command->id))
        return error_input(error, "--%s does not apply to %s; see tika-sizer %s --help", option->name, command->name,
                           command->name);

    const char *value = word[length] ? word + length + 1 : "true";
    if (!word[length] && option->kind->placeholder) {
        if (!**words || str_after(**words, "--"))
            return error_input(error, "--%s needs a value: %s", option->name, option->kind->expected);
        value = *(*words)++;
    }
    given[option - OPTIONS] = value;
    return 0;
}

static int take_words(char **words, Invocation *invocation, const char **given, Error *error) {
    const Command *command = invocation->command;
    while (*words && **words == '-' && !str_equal(*words, "--")) {
        if (takes_help_or_version(*words, invocation))
            return 0;
        int r = take_flag(&words, command, given, error);
        if (r < 0)
            return r;
    }
    words += *words && str_equal(*words, "--");
    invocation->settings.operands = words;
    if (command->operand && !*words)
        return error_input(error, "%s needs %s; see tika-sizer %s --help", command->name, command->operand,
                           command->name);
    const char *extra = command->operand ? words[1] : words[0];
    bool then_a_command = command->id == COMMAND_INSTALL && extra && str_equal(extra, "--") && words[2];
    if (extra && command->id != COMMAND_EXEC && !then_a_command)
        return error_input(error, "unexpected argument '%s'; see tika-sizer %s --help", extra, command->name);
    return 0;
}

static uint64_t bit_of(const Option *option) {
    return UINT64_C(1) << (option - OPTIONS);
}

static int apply(const Option *option, const char *origin, const char *value, Settings *settings, Error *error) {
    if (!value || !*value)
        return 0;
    if (!value_read(option->kind, value, (char *)settings + option->field)) /* a URL may carry a password */
        return error_input(error, "%s: '%s' is not %s", origin, option->kind == &VALUE_URL ? "..." : value,
                           option->kind->expected);
    settings->given |= bit_of(option);
    return 0;
}

static int apply_option(const Option *option, const char *given, bool lenient, Settings *settings, Error *error) {
    if ((given && *given) || option->scope == SCOPE_FLAG) {
        AUTO_FREE char *flag = str_format("--%s", option->name);
        return apply(option, flag, given, settings, error);
    }
    AUTO_FREE char *variable = option_variable(option);
    const char *value = getenv(variable);
    if (option->kind == &VALUE_VERSION && (!value || !*value)) {
        /* The images' own variable is a default only: `check` believes a running Tika first. */
        int r = apply(option, "TIKA_VERSION", getenv("TIKA_VERSION"), settings, error);
        settings->choices.version.set = false;
        settings->given &= ~bit_of(option);
        /* exec must start whatever the variable means to its command. */
        if (r < 0 && lenient)
            settings->choices.version = (VersionChoice){.value = TIKA_NEWEST};
        return lenient ? 0 : r;
    }
    return apply(option, variable, value, settings, error);
}

void settings_adopt(Settings *settings, const ProcessEnv *env) {
    for (const Option *option = OPTIONS; option->name; option++) {
        AUTO_FREE char *variable = option_variable(option);
        Settings with_it = *settings;
        /* A value that is refused cannot be one that Tika was sized with. */
        if (option->scope == SCOPE_PLAN && !(settings->given & bit_of(option)) &&
            apply(option, variable, process_env_variable(env, variable), &with_it, &(Error){0}) == 0)
            *settings = with_it;
    }
}

/* Tika is given this path from another working directory, inside JSON. Links stay, as they may differ there. */
static int settle_output_dir(Invocation *invocation, Error *error) {
    const char *path = invocation->settings.daemon.output_dir;
    char *absolute = path_absolute(path);
    if (!absolute)
        return error_system(error, -errno, "--output-dir %s: cannot tell the working directory", path);
    free(invocation->output_dir);
    invocation->output_dir = absolute;
    invocation->settings.daemon.output_dir = absolute;
    if (!str_is_utf8(absolute))
        return error_input(error, "--output-dir %s: not UTF-8, so Tika's JSON config cannot hold it", absolute);
    return 0;
}

/* drain can do without one. */
static int find_output_dir(Invocation *invocation, Error *error) {
    int r = private_dir_find(invocation->settings.tika_port, &invocation->output_dir, error);
    invocation->settings.daemon.output_dir = invocation->output_dir;
    return r == -ENOENT && invocation->command->id == COMMAND_DRAIN ? 0 : r;
}

static int check_together(const Command *command, const Settings *settings, Error *error) {
    const Policy *policy = &settings->choices.policy;
    if (!settings->daemon.output_dir && strstr(command->usage, "--output-dir"))
        return error_input(error, "%s needs --output-dir DIR", command->name);
    if (policy->max_heap_bytes && policy->min_heap_bytes > policy->max_heap_bytes)
        return error_input(error, "--min-heap is above --max-heap");
    if (policy->max_clients && policy->num_clients > policy->max_clients)
        return error_input(error, "--num-clients is above --max-clients");
    if (settings->sources.pid.kind == PID_AUTO && settings->daemon.output_dir && command->id != COMMAND_PLAN &&
        !sources_need_no_process(&settings->sources))
        return error_input(error, "--pid auto needs a second source, as Tika waits for the first plan: add "
                                  "--downward-dir, --kube-container or --cgroup");
    if (command->id == COMMAND_WATCH && settings->daemon.recycle_forks && !sources_follow_tika(&settings->sources))
        return error_input(error, "--recycle-forks needs --pid N or --pid auto");
    if (policy->guard && command->id == COMMAND_WATCH && !sources_follow_tika(&settings->sources))
        return error_input(error, "--guard needs --pid N or --pid auto");
    if (command->id == COMMAND_EXEC && !policy->guard &&
        (settings->daemon.recycle_forks || settings->daemon.listen.port))
        return error_input(error, "--listen and --recycle-forks do not go with --guard=false");
    if (settings->choices.gate_address.port && !policy->guard)
        return error_input(error, "--gate-address needs --guard");
    if (policy->fixed_heaps && !policy->guard)
        return error_input(error, "--fixed-heaps needs --guard; without the guard, heaps are always fixed");
    if (!http_is_libcurl() && (settings->sources.kube.container || settings->tika_url || settings->metrics_url))
        return error_input(error, "tika-sizer-static has no %s; use tika-sizer",
                           settings->sources.kube.container ? "Kubernetes API client for --kube-container"
                                                            : "HTTP client for --tika-url and --metrics-url");
    return 0;
}

static int fill_settings(const char **given, Invocation *invocation, Error *error) {
    Settings *settings = &invocation->settings;
    settings->sources.root = "";
    settings->choices.policy.guard = invocation->command->id == COMMAND_EXEC;
    settings->choices.policy.gate = true;
    settings->choices.policy.shared_server = true;
    settings->choices.version.value = TIKA_NEWEST;
    settings->daemon.ocr_queue = true;
    settings->choices.policy.external_bytes = UNLIMITED;
    settings->daemon.interval_ms = DEFAULT_INTERVAL_MS;
    settings->daemon.recycle_grace_ms = DEFAULT_GRACE_MS;
    settings->timeout_ms = DEFAULT_TIMEOUT_MS;

    int r = 0;
    for (const Option *option = OPTIONS; option->name && r == 0; option++)
        if (option->commands & invocation->command->id)
            r = apply_option(option, given[option - OPTIONS], invocation->command->id == COMMAND_EXEC, settings, error);
    if (r == 0 && !settings->daemon.output_dir && invocation->command->id & ASKING)
        r = find_output_dir(invocation, error);
    if (r == 0)
        r = check_together(invocation->command, settings, error);
    review_typos(invocation->command, given, &invocation->typos);
    settings->typos = &invocation->typos;
    return r == 0 && settings->daemon.output_dir ? settle_output_dir(invocation, error) : r;
}

/* A program, or options of ours that no command of ours follows. */
static bool means_exec(char *const *words) {
    AUTO(process_env_free) ProcessEnv env = process_env_own();
    AUTO_FREE char *program = process_env_find_program(&env, *words);
    if (!str_after(*words, "--"))
        return program || strchr(*words, '/');
    for (const Option *option = NULL; *words && (option = find_option(*words)); words++)
        words += option->kind->placeholder && !strchr(*words, '=') && words[1];
    return !*words || !find_command(*words);
}

static int refuse_command(const char *word, Error *error) {
    const Command *nearest = COMMANDS;
    for (const Command *command = COMMANDS; command->name; command++)
        if (typo_distance(word, command->name) < typo_distance(word, nearest->name))
            nearest = command;
    if (str_after(word, "--"))
        return error_input(error, "unknown command '%s'; options go after the command", word);
    if (typo_distance(word, nearest->name) <= 2 && !str_equal(word, "java"))
        return error_input(error, "unknown command '%s'; did you mean %s? See tika-sizer --help", word, nearest->name);
    return error_input(error, "unknown command '%s', and no program on PATH has that name; see tika-sizer --help",
                       word);
}

int invocation_parse(char **argv, Invocation *invocation, Error *error) {
    if (!argv[0] || !argv[1])
        return error_input(
            error, "no command given; try tika-sizer java -jar tika-server-standard.jar, or see tika-sizer --help");
    if (str_equal(argv[1], "help")) {
        *invocation = (Invocation){.command = find_command(argv[2] ?: ""), .wants = WANTS_HELP};
        return 0;
    }
    if (takes_help_or_version(argv[1], invocation))
        return 0;
    invocation->command = find_command(argv[1]);
    char **words = argv + 1 + (invocation->command != NULL);
    if (!invocation->command && !means_exec(argv + 1))
        return refuse_command(argv[1], error);
    for (const Command *command = COMMANDS; !invocation->command; command++)
        invocation->command = command->id == COMMAND_EXEC ? command : NULL;

    const char *given[MAX_OPTIONS] = {0};
    int r = take_words(words, invocation, given, error);
    return r < 0 || invocation->wants != WANTS_RUN ? r : fill_settings(given, invocation, error);
}

void invocation_free(Invocation *invocation) {
    free(invocation->output_dir);
    findings_free(&invocation->typos);
}
