#include "tika/wiring.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "tika/names.h"

#define CONFIG_VARIABLE "TIKA_CONFIG"

static bool same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return str_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 && file_same(&first, &second));
}

static bool is_our_config(const char *path, const char *output_dir) {
    AUTO_FREE char *directory = path_directory(path);
    /* Before the first run there is no directory to compare, but only its name. */
    AUTO_FREE char *absolute = path_absolute(directory);
    return str_equal(path_name(path), CONFIG_NAME) && same_file(absolute ?: directory, output_dir);
}

/* Whether the path means to the command what it means to us. */
static bool is_same_path_for(const StartCommand *command, const char *path) {
    return *path == '/' || !command->changes_directory;
}

/* The first -c among these words that is ours, or the first that is not. */
static const char *find_config(const Strings *words, const char *output_dir, bool ours) {
    for (size_t i = 0; i < words->count; i++) {
        const char *path = java_option_at(words->items + i, words->count - i, "-c", "--config");
        if (path && is_our_config(path, output_dir) == ours)
            return path;
    }
    return NULL;
}

/* exec replaces this variable, so whatever reads it would lose the user's config. */
static const char *config_in_variable(const Setup *setup, const char *output_dir) {
    const char *path = process_env_variable(&setup->env, CONFIG_VARIABLE);
    bool is_read =
        setup->command.java.program == PROGRAM_GRPC || start_command_may_read(&setup->command, CONFIG_VARIABLE);
    bool is_json =
        path && !str_ends_with(path, ".xml") && access(path, F_OK) == 0 && is_same_path_for(&setup->command, path);
    return is_json && is_read && !is_our_config(path, output_dir) ? path : NULL;
}

/* Returns whether anything tells it. */
static bool learn_version(Setup *setup, const char *config) {
    VersionChoice *version = &setup->choices.version;
    const Java *java = &setup->command.java;
    TikaVersion of_jar = TIKA_NEWEST;
    /* An application's own Tika jars need not be those of the server that it starts. */
    bool jar_decides = !version->set || program_takes_config(java->program);
    if (jar_decides && program_version(java, &setup->env, &of_jar)) {
        setup_take_version(setup, of_jar);
        return true;
    }
    if (version->set || version->known)
        return true;
    if (str_ends_with(config ?: "", ".xml"))
        version->value = TIKA_3;
    return version->value == TIKA_3 || str_ends_with(config ?: "", ".json");
}

/* Whether Tika would get our config from these words, once exec has set TIKA_CONFIG, and `added` more arguments. */
static bool gives_our_config(const Setup *setup, const Strings *words, const char *output_dir, size_t added) {
    AUTO(process_env_free) ProcessEnv env = {0};
    strings_add(&env.variables, CONFIG_VARIABLE "=%s/%s", output_dir, CONFIG_NAME);
    strings_add_all(&env.variables, &setup->env.variables);
    AUTO(start_command_free) StartCommand command = start_command_read(words, &env);
    const Java *before = &setup->command.java;
    const char *named = java_option(&command.java, "-c", "--config");
    bool keeps_the_rest = !added || (command.java.program_args.count == before->program_args.count + added &&
                                     command.java.jvm_args.count == before->jvm_args.count);
    return named && is_our_config(named, output_dir) && is_same_path_for(&command, named) && keeps_the_rest;
}

/* Takes the trial's words if they do that. A shell line or a script is never changed, only what it is given. */
static bool try_words(const Setup *setup, Strings trial, const char *output_dir, size_t added, Strings *words) {
    bool works = gives_our_config(setup, &trial, output_dir, added);
    strings_free(works ? words : &trial);
    *words = works ? trial : *words;
    return works;
}

static bool replace_config(const Setup *setup, const char *named, const char *output_dir, Strings *words) {
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];
        const char *value = str_equal(word, named) ? word : java_option_at(words->items + i, 1, "-c", "--config");
        if (!value || !str_equal(value, named))
            continue;
        Strings trial = {0};
        strings_add_all(&trial, words);
        AUTO_FREE char *replaced = str_format("%.*s%s/%s", (int)(value - word), word, output_dir, CONFIG_NAME);
        str_assign(&trial.items[i], replaced);
        if (try_words(setup, trial, output_dir, 0, words))
            return true;
    }
    return false;
}

/* A shell line takes the first word that follows it as its $0, which it may or may not pass on. */
static Strings with_option(const Strings *words, bool with_name, const char *option, const char *value) {
    Strings trial = {0};
    strings_add_all(&trial, words);
    if (with_name)
        strings_add(&trial, "sh");
    strings_add(&trial, "%s", option);
    strings_add(&trial, "%s", value);
    return trial;
}

static bool add_config(const Setup *setup, bool with_name, const char *output_dir, Strings *words) {
    AUTO_FREE char *path = str_format("%s/%s", output_dir, CONFIG_NAME);
    return try_words(setup, with_option(words, with_name, "-c", path), output_dir, 2, words);
}

static Doubt wire_config(const Setup *setup, const char *named, const char *output_dir, Strings *words) {
    const char *config = setup->choices.config_path;
    if (named && !config && !is_same_path_for(&setup->command, named))
        return DOUBT_CONFIG;
    if (gives_our_config(setup, words, output_dir, 0))
        return DOUBT_NONE;
    if (named && config && !same_file(named, config))
        return DOUBT_TWO_CONFIGS;
    if (named)
        return config && replace_config(setup, named, output_dir, words) ? DOUBT_NONE : DOUBT_CONFIG;
    /* Without any config, tika-grpc takes one of its own, which an empty one would not replace. */
    if (setup->command.java.program == PROGRAM_GRPC && !config)
        return DOUBT_CONFIG;
    return add_config(setup, false, output_dir, words) || add_config(setup, true, output_dir, words) ? DOUBT_NONE
                                                                                                     : DOUBT_CONFIG;
}

/* A script may yet fetch it, or change to its directory. */
static bool jar_is_missing(const StartCommand *command) {
    const char *main = command->java.main;
    return main && str_ends_with(main, ".jar") && !command->source.length && access(main, F_OK) < 0 && errno == ENOENT;
}

static Doubt wire(Setup *setup, const char *output_dir, Strings *words) {
    Choices *choices = &setup->choices;
    const StartCommand *command = &setup->command;
    bool is_server = program_takes_config(command->java.program);
    const char *named = is_server ? find_config(&command->java.program_args, output_dir, false) : NULL;
    bool version_known = learn_version(setup, choices->config_path ?: named);
    bool needs_copy = TIKAS[choices->version.value].has_json_config;
    /* A script may yet make its config, or look for it from another directory. */
    bool in_reach =
        named && (!command->source.length || (access(named, F_OK) == 0 && is_same_path_for(command, named)));
    bool stated = choices->wired || choices->pools || find_config(words, output_dir, true) ||
                  find_config(&command->java.program_args, output_dir, true);
    if (!choices->config_path && (stated || (is_server && version_known)))
        choices->config_path = in_reach ? named : needs_copy ? config_in_variable(setup, output_dir) : NULL;

    Doubt doubt = DOUBT_NONE;
    if (!command->java.main)
        doubt = choices->version.set && !needs_copy ? DOUBT_NONE : DOUBT_COMMAND;
    else if ((!is_server || (!version_known && !stated)) && jar_is_missing(command))
        doubt = DOUBT_NO_JAR;
    else if (!is_server)
        doubt = DOUBT_PROGRAM;
    else if (!version_known && !stated)
        doubt = DOUBT_VERSION;
    else if (needs_copy)
        doubt = wire_config(setup, named, output_dir, words);
    return choices->wired || (stated && !is_server) ? DOUBT_NONE : doubt;
}

bool wiring_prepare(Setup *setup, const char *output_dir, Strings *words) {
    const StartCommand *command = &setup->command;
    setup->has_command = true;
    setup->command = start_command_read(words, &setup->env);
    setup->overrides = program_overrides(&command->java, &setup->env);
    AUTO_FREE char *tesseract = process_env_find_program(&setup->env, "tesseract");
    setup->choices.version.full |= tesseract != NULL;
    setup->doubt = wire(setup, output_dir, words);
    if (setup->doubt || !TIKAS[setup->choices.version.value].has_json_config)
        return false;
    setup->plugins = command->changes_directory ? NULL : program_find_plugins(&command->java, &setup->env);

    /* On the command line it reaches no other JVM, such as that of an external parser. Tika 3's server must inherit it.
     */
    if (!command->options_at || command->java.program == PROGRAM_OTHER)
        return false;
    Strings longer = {0};
    for (size_t i = 0; i < words->count; i++) {
        if (i == command->options_at)
            strings_add(&longer, "@%s/%s", output_dir, PARENT_ARGS_NAME);
        strings_add(&longer, "%s", words->items[i]);
    }
    strings_free(words);
    *words = longer;
    return true;
}

/* One of Tika's options, and the value that it is to have. */
typedef struct {
    const char *short_name;
    const char *long_name;
    const char *value;
    size_t argument_count; /* that Tika then has */
} Wish;

/* Takes the trial's words if Tika gets the option from them. */
static bool try_option(const Setup *setup, Strings trial, const Wish *wish, Strings *words) {
    AUTO(start_command_free) StartCommand command = start_command_read(&trial, &setup->env);
    bool works = str_equal(java_option(&command.java, wish->short_name, wish->long_name) ?: "", wish->value) &&
                 command.java.program_args.count == wish->argument_count;
    strings_free(works ? words : &trial);
    *words = works ? trial : *words;
    return works;
}

/* Tika takes the first of two, so a value must be replaced where it stands. In the stock images that is a shell line.
 */
static bool replace_value(const Setup *setup, const char *present, const Wish *wish, Strings *words) {
    for (size_t i = words->count; *present && i-- > 1;) {
        const char *word = words->items[i];
        for (const char *at = word; (at = strstr(at, present)); at++) {
            Strings trial = {0};
            strings_add_all(&trial, words);
            AUTO_FREE char *replaced =
                str_format("%.*s%s%s", (int)(at - word), word, wish->value, at + strlen(present));
            str_assign(&trial.items[i], replaced);
            if (try_option(setup, trial, wish, words))
                return true;
        }
    }
    return false;
}

static bool set_option(const Setup *setup, Wish wish, Strings *words) {
    AUTO(start_command_free) StartCommand command = start_command_read(words, &setup->env);
    const char *present = java_option(&command.java, wish.short_name, wish.long_name);
    wish.argument_count = command.java.program_args.count + (present ? 0 : 2);
    if (present)
        return replace_value(setup, present, &wish, words);
    return try_option(setup, with_option(words, false, wish.short_name, wish.value), &wish, words) ||
           try_option(setup, with_option(words, true, wish.short_name, wish.value), &wish, words);
}

bool wiring_move(const Setup *setup, const Address *address, const Strings *words, Strings *moved) {
    Label port = label_number(address->port);
    strings_add_all(moved, words);
    return set_option(setup, (Wish){.short_name = "-p", .long_name = "--port", .value = port.text}, moved) &&
           (address_is_loopback(&setup->overrides.by_option) ||
            set_option(setup, (Wish){.short_name = "-h", .long_name = "--host", .value = address->host}, moved));
}
