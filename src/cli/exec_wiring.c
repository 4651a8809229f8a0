#include "cli/exec_wiring.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "output/names.h"

#define CONFIG_VARIABLE "TIKA_CONFIG"

static bool same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return str_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 && file_same(&first, &second));
}

static bool is_in_output(const char *path, const Settings *settings) {
    AUTO_FREE char *directory = path_directory(path);
    /* Before the first run there is no directory to compare, and a config in none can only be ours. */
    bool yet_to_be_made = access(directory, F_OK) < 0 && str_equal(path_name(path), CONFIG_NAME);
    return yet_to_be_made || same_file(directory, settings->output_dir);
}

/* The first -c that is not ours, which may come after ours. */
static const char *config_in_command(const Inputs *inputs) {
    const Strings *words = &inputs->command.java.program_args;
    for (size_t i = 0; i < words->count && program_of(&inputs->command.java) != PROGRAM_OTHER; i++) {
        const char *path = java_option_at(words->items + i, words->count - i, "-c", "--config");
        if (path && !is_in_output(path, &inputs->settings))
            return path;
    }
    return NULL;
}

/* exec replaces this variable, so whatever reads it would lose the user's config. */
static const char *config_in_variable(const Inputs *inputs) {
    const char *path = process_env_variable(&inputs->env, CONFIG_VARIABLE);
    bool is_read =
        program_of(&inputs->command.java) == PROGRAM_GRPC || start_command_may_read(&inputs->command, CONFIG_VARIABLE);
    bool is_json = path && !str_ends_with(path, ".xml") && access(path, F_OK) == 0;
    return is_json && is_read && !is_in_output(path, &inputs->settings) ? path : NULL;
}

static void learn_version(Inputs *inputs, const char *config) {
    VersionChoice *version = &inputs->settings.version;
    /* The stock images set TIKA_VERSION, but not to a tag: only tesseract shows that one is -full. */
    bool in_stock_image = version->known && !version->set;
    AUTO_FREE char *tesseract = in_stock_image ? program_find_tesseract(&inputs->env) : NULL;
    version->full |= tesseract != NULL;
    if (version->set || program_version(&inputs->command.java, &inputs->env, &version->value) || version->known)
        return;
    if (str_ends_with(config ?: "", ".xml"))
        version->value = TIKA_3;
}

/* A script may yet make its config, or look for it from another directory. */
static void adopt_config(Inputs *inputs) {
    Settings *settings = &inputs->settings;
    const char *named = config_in_command(inputs);
    learn_version(inputs, settings->config_path ?: named);
    if (named && (!inputs->command.source.length || access(named, F_OK) == 0))
        settings->config_path = settings->config_path ?: named;
    if (!settings->config_path && settings->version.value != TIKA_3)
        settings->config_path = config_in_variable(inputs);
}

/* The command as it reads once exec has set TIKA_CONFIG. */
static StartCommand as_it_will_run(const Inputs *inputs, const char *ours) {
    AUTO(process_env_free) ProcessEnv env = {0};
    strings_add(&env.variables, CONFIG_VARIABLE "=%s", ours);
    strings_add_all(&env.variables, &inputs->env.variables);
    return start_command_read(inputs->settings.operands, &env);
}

static void wire(const Inputs *inputs, Strings *words, Findings *findings) {
    const Settings *settings = &inputs->settings;
    AUTO_FREE char *ours = str_format("%s/%s", settings->output_dir, CONFIG_NAME);
    AUTO(start_command_free) StartCommand command = as_it_will_run(inputs, ours);
    Program program = program_of(&command.java);
    const char *named = java_option(&command.java, "-c", "--config");
    bool wired = named && is_in_output(named, settings) && str_equal(path_name(named), CONFIG_NAME);
    /* Without any config, tika-grpc takes one of its own, which an empty one would not replace. */
    if (wired || !command.certain || program == PROGRAM_OTHER || (program == PROGRAM_GRPC && !settings->config_path))
        return;

    bool two_configs = named && settings->config_path && !same_file(named, settings->config_path);
    bool replaceable = !named || (settings->config_path && !two_configs);
    if (replaceable && start_command_set_config(&command, ours, words))
        return;
    AUTO_FREE char *fix = two_configs ? str_format("--config and the command's -c name two files; take one of them out")
                                      : str_format("start Tika with -c %s, and give your own config as --config", ours);
    RAISE(findings, FINDING_NOT_WIRED, "Tika is about to start", ("the sizer's " CONFIG_NAME),
          "its forks get the parent's heap", fix);
}

void wiring_prepare(Inputs *inputs, Strings *words, Findings *findings) {
    for (char **operand = inputs->settings.operands; *operand; operand++)
        strings_add(words, "%s", *operand);
    inputs->command = start_command_read(inputs->settings.operands, &inputs->env);
    inputs->overrides = program_overrides(&inputs->command.java, &inputs->env);
    adopt_config(inputs);
    if (inputs->settings.version.value != TIKA_3)
        wire(inputs, words, findings);
}
