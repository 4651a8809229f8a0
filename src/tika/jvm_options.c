#include "tika/jvm_options.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/units.h"
#include "tika/jvm_quoting.h"

#define MAX_ARGFILE_BYTES MIB

/* Left alone, a JVM takes a quarter of what it sees, and stops short of losing compressed pointers. */
#define DEFAULT_HEAP_DIVISOR 4
#define DEFAULT_HEAP_MAX_BYTES (30688 * MIB)

#define VARIABLE_READ_LAST "_JAVA_OPTIONS"

static int parse_heap(const char *string, uint64_t *bytes) {
    return parse_jvm_size(string, bytes) < 0 || *bytes < 2 * MIB ? -EINVAL : 0;
}

static int parse_fraction(const char *string, uint64_t *ppm) {
    uint64_t divisor = 0;
    if (parse_integer(string, &divisor) < 0 || divisor == 0)
        return -EINVAL;
    *ppm = PPM_WHOLE / divisor;
    return 0;
}

static int parse_processors(const char *string, uint64_t *count) {
    if (str_equal(string, "-1")) /* the JVM's word for "count them" */
        string = "0";
    return parse_integer(string, count) < 0 || *count > MAX_MILLICORES / MILLICORES_PER_CORE ? -EINVAL : 0;
}

typedef struct {
    const char *prefix;
    int (*parse)(const char *string, uint64_t *value);
    size_t field;
} Flag;

static const Flag FLAGS[] = {
    {"-Xmx", parse_heap, offsetof(JvmSizes, heap_bytes)},
    {"-XX:MaxHeapSize=", parse_heap, offsetof(JvmSizes, heap_bytes)},
    {"-XX:MaxRAMPercentage=", parse_percentage, offsetof(JvmSizes, heap_ppm)},
    {"-XX:MaxRAMFraction=", parse_fraction, offsetof(JvmSizes, heap_ppm)},
    {"-XX:MaxRAM=", parse_jvm_size, offsetof(JvmSizes, max_ram_bytes)},
    {"-Xms", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes)},
    {"-XX:InitialHeapSize=", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes)},
    {"-XX:ActiveProcessorCount=", parse_processors, offsetof(JvmSizes, cpus)},
};

static const Flag *find_flag(const char *argument) {
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (str_after(argument, FLAGS[i].prefix))
            return &FLAGS[i];
    return NULL;
}

bool jvm_argument_sets_size(const char *argument) {
    const Flag *flag = find_flag(argument);
    return flag && flag->field != offsetof(JvmSizes, initial_heap_bytes);
}

bool jvm_argument_bears_on_size(const char *argument) {
    return find_flag(argument) != NULL;
}

bool jvm_prefix_may_set_size(const char *prefix) {
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (str_after(FLAGS[i].prefix, prefix))
            return true;
    return jvm_argument_bears_on_size(prefix);
}

static int add_literal(JvmOptions *options, const char *argument, const char *file) {
    const char *temp_dir = str_after(argument, "-Djava.io.tmpdir=");
    if (temp_dir)
        str_assign(&options->temp_dir, temp_dir);

    if (str_equal(argument, "-XX:+UseZGC") || str_equal(argument, "-XX:-UseZGC"))
        options->sizes.shared_heap = str_after(argument, "-XX:+") != NULL;

    const Flag *flag = find_flag(argument);
    uint64_t value = 0;
    if (!flag)
        return 0;
    if (flag->parse(str_after(argument, flag->prefix), &value) < 0)
        return -EINVAL;
    *(uint64_t *)(void *)((char *)&options->sizes + flag->field) = value;
    if (flag->field == offsetof(JvmSizes, heap_bytes)) {
        str_assign(&options->heap_file, file);
        options->heap_variable = options->variable;
    }
    return 0;
}

int jvm_options_add(JvmOptions *options, const ProcessEnv *env, const char *argument) {
    if (argument[0] != '@' || argument[1] == '@')
        return add_literal(options, argument, NULL);

    if (str_equal(path_name(argument + 1), PARENT_ARGS_NAME))
        str_assign(&options->parent_args, argument + 1);
    AUTO_FREE char *path = process_env_path(env, argument + 1);
    AUTO(text_free) Text content = {0};
    AUTO(strings_free) Strings words = {0};
    if (file_read_at(AT_FDCWD, path, MAX_ARGFILE_BYTES, &content) == 0)
        jvm_split_arguments(content.data, SYNTAX_OF_ARGFILE, &words);
    int r = 0;
    for (size_t i = 0; i < words.count && r == 0; i++)
        r = add_literal(options, words.items[i], path);
    return r;
}

static void add_all(JvmOptions *options, const ProcessEnv *env, const Strings *arguments) {
    /* A JVM that runs has no refused size, and one that would be refused has no size to judge. */
    for (size_t i = 0; i < arguments->count; i++)
        jvm_options_add(options, env, arguments->items[i]);
}

static Strings variable_words(const ProcessEnv *env, const char *name) {
    Strings words = {0};
    jvm_split_arguments(process_env_variable(env, name) ?: "", SYNTAX_OF_VARIABLE, &words);
    return words;
}

static void add_variable(JvmOptions *options, const ProcessEnv *env, const char *name) {
    AUTO(strings_free) Strings words = variable_words(env, name);
    options->variable = name;
    add_all(options, env, &words);
    options->variable = NULL;
}

void jvm_options_launch(JvmOptions *options, const ProcessEnv *env, const Strings *arguments) {
    add_variable(options, env, "JAVA_TOOL_OPTIONS");
    add_variable(options, env, "JDK_JAVA_OPTIONS");
    add_all(options, env, arguments);
    add_variable(options, env, VARIABLE_READ_LAST);
}

void jvm_options_free(JvmOptions *options) {
    free(options->heap_file);
    free(options->parent_args);
    free(options->temp_dir);
    *options = (JvmOptions){0};
}

uint64_t jvm_heap_bytes(const JvmSizes *sizes, uint64_t visible_bytes) {
    uint64_t default_bytes = round_down((sizes->max_ram_bytes ?: visible_bytes) / DEFAULT_HEAP_DIVISOR, MIB);
    /* An -Xms above the default raises it. */
    default_bytes = max_u64(min_u64(default_bytes, DEFAULT_HEAP_MAX_BYTES), sizes->initial_heap_bytes);
    return jvm_sizes_heap(sizes, visible_bytes) ?: default_bytes;
}

static bool variable_sets_size(const ProcessEnv *env, const char *name) {
    AUTO(strings_free) Strings words = variable_words(env, name);
    AUTO(jvm_options_free) JvmOptions options = {0};
    for (size_t i = 0; i < words.count; i++)
        if (!str_ends_with(words.items[i], "/" PARENT_ARGS_NAME))
            jvm_options_add(&options, env, words.items[i]);
    const JvmSizes *sizes = &options.sizes;
    return sizes->heap_bytes || sizes->heap_ppm || sizes->initial_heap_bytes || sizes->cpus;
}

void jvm_review_inherited(const ProcessEnv *env, bool sized, Findings *findings) {
    static const char *const VARIABLES[] = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", VARIABLE_READ_LAST};
    AUTO(text_free) Text names = {0};
    const char *effect = sized ? "the sizer's values replace it"
                               : "it holds wherever no later option sets one, and an -Xmx beats Tika's own percentage";
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++)
        if (variable_sets_size(env, VARIABLES[i]))
            text_add(&names, "%s%s", names.length ? " and " : "", VARIABLES[i]);
    if (variable_sets_size(env, VARIABLE_READ_LAST))
        effect = VARIABLE_READ_LAST " beats every other setting, so no plan holds";
    if (names.length)
        RAISE(findings, FINDING_INHERITED_JVM_OPTIONS, names.data, effect);
}
