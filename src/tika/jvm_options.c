#include "tika/jvm_options.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"
#include "plan/constants.h"
#include "tika/collector.h"
#include "tika/names.h"

#define MAX_ARGFILE_BYTES MIB

/* Left alone, a JVM takes a quarter of what it sees, and stops short of losing compressed pointers. Where any share
 * comes to less than 124.8 MiB, which it rounds up, it takes that much, but never above half of what it sees. */
#define DEFAULT_HEAP_DIVISOR 4
#define DEFAULT_HEAP_MAX_BYTES (30688 * MIB)
#define DEFAULT_HEAP_MIN_BYTES (126 * MIB)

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
    bool sets_size; /* the largest heap or the CPU count, which a plan decides */
} Flag;

static const Flag FLAGS[] = {
    {"-Xmx", parse_heap, offsetof(JvmSizes, heap_bytes), true},
    {"-mx", parse_heap, offsetof(JvmSizes, heap_bytes), true},
    {"-XX:MaxHeapSize=", parse_heap, offsetof(JvmSizes, heap_bytes), true},
    {"-XX:MaxRAMPercentage=", parse_percentage, offsetof(JvmSizes, heap_ppm), true},
    {"-XX:MaxRAMFraction=", parse_fraction, offsetof(JvmSizes, heap_ppm), true},
    {"-XX:MaxRAM=", parse_jvm_size, offsetof(JvmSizes, max_ram_bytes), true},
    {"-XX:ActiveProcessorCount=", parse_processors, offsetof(JvmSizes, cpus), true},
    {"-Xms", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes), false},
    {"-ms", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes), false},
    {"-XX:InitialHeapSize=", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes), false},
    {"-XX:MinHeapSize=", parse_jvm_size, offsetof(JvmSizes, initial_heap_bytes), false},
    {"-XX:InitialRAMPercentage=", parse_percentage, offsetof(JvmSizes, initial_heap_ppm), false},
    {"-XX:SoftMaxHeapSize=", parse_jvm_size, offsetof(JvmSizes, soft_heap_bytes), false},
    {"-XX:MaxDirectMemorySize=", parse_jvm_size, offsetof(JvmSizes, direct_bytes), false},
    {"-XX:MaxMetaspaceSize=", parse_jvm_size, offsetof(JvmSizes, metaspace_bytes), false},
};

static const Flag *find_flag(const char *argument) {
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (str_after(argument, FLAGS[i].prefix))
            return &FLAGS[i];
    return NULL;
}

bool jvm_argument_sets_size(const char *argument) {
    const Flag *flag = find_flag(argument);
    return flag && flag->sets_size;
}

bool jvm_prefix_may_set_size(const char *prefix) {
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        if (str_after(FLAGS[i].prefix, prefix))
            return true;
    return find_flag(prefix) != NULL;
}

bool jvm_size_is_required(const char *prefix) {
    const Flag *flag = find_flag(prefix);
    return !flag || flag->sets_size || flag->field == offsetof(JvmSizes, initial_heap_bytes);
}

static int add_literal(JvmOptions *options, const char *argument, const char *file) {
    const char *temp_dir = str_after(argument, "-Djava.io.tmpdir=");
    if (temp_dir)
        str_assign(&options->temp_dir, temp_dir);

    if (str_equal(argument, "-XX:+UseZGC") || str_equal(argument, "-XX:-UseZGC"))
        options->sizes.shared_heap = str_after(argument, "-XX:+") != NULL;

    options->sizes.tunes_collector |= collector_is_tuned_by(argument);
    options->sizes.sets_cache |= str_after(argument, CACHE_OPTION) != NULL;

    const Flag *flag = find_flag(argument);
    uint64_t value = 0;
    if (!flag)
        return 0;
    if (flag->parse(str_after(argument, flag->prefix), &value) < 0)
        return jvm_size_is_required(argument) ? -EINVAL : 0;
    uint64_t *field = (void *)((char *)&options->sizes + flag->field);
    /* The smallest heap and the initial one are two flags, and the heap must be above both. */
    *field = str_after(argument, "-XX:") && flag->field == offsetof(JvmSizes, initial_heap_bytes)
                 ? max_u64(*field, value)
                 : value;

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

static void add_variable_words(const ProcessEnv *env, const char *name, Strings *words) {
    jvm_split_arguments(process_env_variable(env, name) ?: "", SYNTAX_OF_VARIABLE, words);
}

static void add_variable(JvmOptions *options, const ProcessEnv *env, const char *name) {
    AUTO(strings_free) Strings words = {0};
    add_variable_words(env, name, &words);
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
    if (sizes->heap_bytes)
        return sizes->heap_bytes;
    uint64_t seen_bytes = sizes->max_ram_bytes ?: visible_bytes;
    uint64_t default_bytes = min_u64(round_down(seen_bytes / DEFAULT_HEAP_DIVISOR, MIB), DEFAULT_HEAP_MAX_BYTES);
    uint64_t share_bytes = max_u64(jvm_sizes_heap(sizes, visible_bytes) ?: default_bytes, DEFAULT_HEAP_MIN_BYTES);
    uint64_t half_bytes = divide_up(seen_bytes / 2, 2 * MIB) * 2 * MIB;
    /* An -Xms above either raises it. */
    return max_u64(seen_bytes < 250 * MIB ? half_bytes : share_bytes, sizes->initial_heap_bytes);
}

uint64_t jvm_floor_bytes(const JvmSizes *sizes) {
    return sizes->heap_bytes ? 0 : max_u64(sizes->initial_heap_bytes, sizes->soft_heap_bytes);
}

uint64_t jvm_off_heap_bytes(const JvmSizes *sizes) {
    uint64_t metaspace_bytes = max_u64(sizes->metaspace_bytes, USUAL_METASPACE_BYTES) - USUAL_METASPACE_BYTES;
    return divide_up(min_u64(sizes->direct_bytes + metaspace_bytes, 1024 * GIB), MIB) * MIB;
}

static void add_users(JvmOptions *options, const ProcessEnv *env, const Strings *arguments) {
    for (size_t i = 0; i < arguments->count; i++)
        if (!str_ends_with(arguments->items[i], "/" PARENT_ARGS_NAME))
            jvm_options_add(options, env, arguments->items[i]);
}

JvmSizes jvm_users_sizes(const ProcessEnv *env, const Strings *arguments, Stretch stretch) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    AUTO(strings_free) Strings words = {0};
    if (stretch == STRETCH_ALL) {
        add_variable_words(env, "JAVA_TOOL_OPTIONS", &words);
        add_variable_words(env, "JDK_JAVA_OPTIONS", &words);
    }
    strings_add_all(&words, arguments);
    add_variable_words(env, VARIABLE_READ_LAST, &words);
    add_users(&options, env, &words);
    return options.sizes;
}

bool jvm_variable_sets_size(const ProcessEnv *env, const char *name) {
    AUTO(strings_free) Strings words = {0};
    AUTO(jvm_options_free) JvmOptions options = {0};
    add_variable_words(env, name, &words);
    add_users(&options, env, &words);
    const JvmSizes *sizes = &options.sizes;
    return sizes->heap_bytes || sizes->heap_ppm || sizes->initial_heap_bytes || sizes->cpus;
}

/* Reads what follows a backslash. Returns where the text goes on. */
static const char *read_escape(const char *at, Text *word) {
    static const char LETTERS[] = "nrtf";
    static const char MEANINGS[] = "\n\r\t\f";
    if (*at == '\n' || *at == '\r' || !*at)
        return at + strspn(at, WHITESPACE);
    const char *letter = strchr(LETTERS, *at);
    text_append(word, letter ? &MEANINGS[letter - LETTERS] : at, 1);
    return at + 1;
}

/* Reads from an opening quote. Returns where the text goes on. */
static const char *read_quoted(const char *at, JvmSyntax syntax, Text *word) {
    char quote = *at++;
    while (*at && *at != quote) {
        if (syntax == SYNTAX_OF_ARGFILE && (*at == '\n' || *at == '\r'))
            return at; /* the launcher closes a quote at the end of its line */
        if (syntax == SYNTAX_OF_ARGFILE && *at == '\\')
            at = read_escape(at + 1, word);
        else
            text_append(word, at++, 1);
    }
    return at + (*at != '\0');
}

void jvm_split_arguments(const char *string, JvmSyntax syntax, Strings *words) {
    for (const char *at = string + strspn(string, WHITESPACE); *at; at += strspn(at, WHITESPACE)) {
        Text word = {0};
        while (*at && !strchr(WHITESPACE, *at)) {
            if (*at == '"' || *at == '\'') {
                at = read_quoted(at, syntax, &word);
            } else if (*at == '#' && syntax == SYNTAX_OF_ARGFILE) {
                at += strcspn(at, "\r\n");
                text_free(&word); /* the launcher drops a word that a comment touches */
            } else {
                text_append(&word, at++, 1);
            }
        }
        if (word.length)
            strings_add(words, "%s", word.data);
        text_free(&word);
    }
}

void jvm_append_argument(Text *variable, const char *word) {
    const char *quote = strpbrk(word, WHITESPACE "\"'") || !*word ? "\"" : "";
    text_add(variable, "%s%s", variable->length ? " " : "", quote);
    for (const char *at = word; *at; at++) {
        if (*at == '"')
            text_add(variable, "\"'\"'\""); /* there are no escapes, but quoted parts join */
        else
            text_append(variable, at, 1);
    }
    text_add(variable, "%s", quote);
}
