#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/quantity.h"
#include "tika/config.h"
#include "tika/jvm_options.h"

#define PLACEHOLDER "${env:"
#define OCR_PARSER "tesseract-ocr-parser"

typedef struct {
    const char *name;
    const json_t *object; /* NULL when the config has no such section */
    const ProcessEnv *env;
} Section;

/* A member, with null read as absent. */
static json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static int resolve(const char *string, const ProcessEnv *env, Text *resolved, Error *error) {
    const char *start = NULL;
    const char *end = NULL;
    while ((start = strstr(string, PLACEHOLDER)) && (end = strchr(start, '}'))) {
        const char *name_start = start + strlen(PLACEHOLDER);
        AUTO_FREE char *name = str_format("%.*s", (int)(end - name_start), name_start);
        const char *value = process_env_variable(env, name);
        if (!value) /* what follows a name may be a default, and so a credential */
            return error_input(error, "the plan depends on ${env:%.*s}, which is not set here", (int)strcspn(name, ":"),
                               name);
        text_add(resolved, "%.*s%s", (int)(start - string), string, value);
        string = end + 1;
    }
    text_add(resolved, "%s", string);
    return 0;
}

/* A scalar as text, whichever JSON type holds it. Anything else comes out empty. */
static int spell(const json_t *value, const ProcessEnv *env, Text *text, Error *error) {
    if (json_is_string(value))
        return resolve(json_string_value(value), env, text, error);
    if (json_is_number(value))
        text_add(text, "%.17g", json_number_value(value));
    else
        text_add(text, "%s", !json_is_boolean(value) ? "" : json_is_true(value) ? "true" : "false");
    return 0;
}

static int read_number(const Section *section, const char *key, uint64_t most, uint64_t *number, Error *error) {
    AUTO(text_free) Text text = {0};
    const json_t *value = member(section->object, key);
    if (!value)
        return 0;
    uint64_t parsed = 0;
    int r = spell(value, section->env, &text, error);
    if (r == 0 && (parse_integer(str_trim(text.data), &parsed) < 0 || parsed == 0 || parsed > most))
        r = error_input(error, "must be a whole number from 1 to %ju", (uintmax_t)most);
    if (r < 0)
        return error_context(error, r, "%s.%s", section->name, key);
    *number = parsed;
    return 0;
}

static int read_boolean(const Section *section, const char *key, bool *flag, Error *error) {
    AUTO(text_free) Text text = {0};
    const json_t *value = member(section->object, key);
    if (!value)
        return 0;
    int r = spell(value, section->env, &text, error);
    if (r == 0 && parse_boolean(str_trim(text.data), flag) < 0)
        r = error_input(error, "must be true or false");
    return r < 0 ? error_context(error, r, "%s.%s", section->name, key) : 0;
}

static int read_strings(const Section *section, const char *key, Strings *strings, Error *error) {
    const json_t *array = member(section->object, key);
    if (array && !json_is_array(array))
        return error_input(error, "%s.%s: must be an array of strings", section->name, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_string(item) || strlen(json_string_value(item)) < json_string_length(item))
            return error_input(error, "%s.%s[%zu]: must be a string without NUL", section->name, key, i);
        strings_add(strings, "%s", json_string_value(item));
    }
    return 0;
}

static int read_pools(const Section *server, TikaConfig *config, Error *error) {
    AUTO(strings_free) Strings endpoints = {0};
    AUTO(text_free) Text list = {0};
    int r = read_strings(server, "endpoints", &endpoints, error);
    if (r == 0)
        r = read_boolean(server, "allowPipes", &config->allow_pipes, error);
    for (size_t i = 0; i < endpoints.count && r == 0; i++) {
        r = resolve(endpoints.items[i], server->env, &list, error);
        if (r < 0)
            return error_context(error, r, "server.endpoints[%zu]", i);
        text_add(&list, ",");
    }
    config->both_pools = program_needs_both_pools(text_str(&list));
    return r;
}

/* A placeholder that cannot bear on size, such as a password, is Tika's to resolve. */
static int resolve_if_size(const char *argument, const ProcessEnv *env, Text *resolved, Error *error) {
    const char *placeholder = strstr(argument, PLACEHOLDER);
    AUTO_FREE char *prefix = str_format("%.*s", placeholder ? (int)(placeholder - argument) : 0, argument);
    int r = jvm_prefix_may_set_size(prefix) ? resolve(argument, env, resolved, error) : -EINVAL;
    if (r == 0 || (jvm_prefix_may_set_size(prefix) && jvm_size_is_required(prefix)))
        return r;
    text_free(resolved);
    text_add(resolved, "%s", argument);
    return 0;
}

static int read_jvm_args(const Section *pipes, bool override, TikaConfig *config, Error *error) {
    AUTO(strings_free) Strings arguments = {0};
    AUTO(jvm_options_free) JvmOptions options = {0};
    int r = read_strings(pipes, "forkedJvmArgs", &arguments, error);
    if (r == 0)
        r = config_check_jvm_args(&arguments, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < arguments.count; i++) {
        AUTO(text_free) Text resolved = {0};
        /* What is to be discarded need not be right. */
        if (override && jvm_argument_sets_size(arguments.items[i]))
            continue;
        r = resolve_if_size(arguments.items[i], pipes->env, &resolved, error);
        if (r == 0 && jvm_options_add(&options, pipes->env, resolved.data) < 0)
            r = error_input(error, "java would refuse this value; it takes forms such as -Xmx2g, "
                                   "-XX:MaxRAMPercentage=25 and -XX:ActiveProcessorCount=2, one to an entry");
        if (r < 0)
            return error_context(error, r, "pipes.forkedJvmArgs[%zu]", i);
        strings_add(&config->jvm_args, "%s", arguments.items[i]);
        strings_add(&config->resolved_jvm_args, "%s", resolved.data);
    }
    config->workload.fork = options.sizes;
    return 0;
}

static bool array_has(const json_t *array, const char *string) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (str_equal(json_string_value(json_array_get(array, i)) ?: "", string))
            return true;
    return false;
}

/* The entry of a list that sets tesseract up: its name alone, its settings, or from 4.1 the name of an engine. */
static const json_t *find_ocr(const json_t *list, const json_t *engines) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *engine = json_string_value(member(entry, "engine"));
        const json_t *settings = member(engine ? member(engines, engine) : entry, OCR_PARSER);
        if (settings || str_equal(json_string_value(entry) ?: "", OCR_PARSER))
            return settings ?: entry;
    }
    return NULL;
}

/* A parser that is excluded from the default set and then listed is one with settings of its own. A list of text
 * recognizers has all that there are. */
static void read_ocr(const json_t *document, const ProcessEnv *env, TikaConfig *config) {
    const json_t *parsers = member(document, "parsers");
    const json_t *recognizers = member(document, "text-recognizers");
    const json_t *settings = find_ocr(recognizers, member(document, "engines")) ?: find_ocr(parsers, NULL);
    bool excluded = json_is_array(recognizers);
    for (size_t i = 0; i < json_array_size(parsers); i++)
        excluded |= array_has(member(member(json_array_get(parsers, i), "default-parser"), "exclude"), OCR_PARSER);
    if (settings)
        config->ocr = json_is_true(member(settings, "skipOcr")) ? OCR_EXCLUDED : OCR_SET_UP;
    else
        config->ocr = excluded ? OCR_EXCLUDED : OCR_UNMENTIONED;

    /* The plan does not depend on these, so a bad one is Tika's to refuse. The second wins. */
    const json_t *places[] = {settings, member(member(document, "parse-context"), OCR_PARSER)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        read_number(&(Section){.name = OCR_PARSER, .object = places[i], .env = env}, "timeoutMillis", INT64_MAX,
                    &config->ocr_timeout_ms, &(Error){0});
}

static json_t *object_made(json_t *object, const char *key) {
    if (!member(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* At its deadline Tika drops the page in hand and those after it, and answers 200. throwOnDeadline makes that a failure
 * only at /tika, and only if another embedded file follows. So our waits must have no deadline to spend. A parse that
 * hangs still ends at progressTimeoutMillis. */
static void lift_deadline(json_t *document) {
    json_t *limits = object_made(object_made(document, "parse-context"), "timeout-limits");
    if (!member(limits, "totalTaskTimeoutMillis") && !member(limits, "throwOnDeadline"))
        json_object_set_new(limits, "totalTaskTimeoutMillis", json_integer(INT64_MAX));
}

/* Our limits must agree with a maxInlineBytes of the user's, so beside one that cannot be read we set none. */
static void read_inline_limit(const Section *pipes, TikaVersion version, Workload *workload) {
    AUTO(text_free) Text text = {0};
    const json_t *value = member(pipes->object, "maxInlineBytes");
    uint64_t bytes = 0;
    bool readable = value && spell(value, pipes->env, &text, &(Error){0}) == 0 &&
                    parse_integer(str_trim(text.data), &bytes) == 0 && bytes <= INT32_MAX;
    workload->has_payload_limits = TIKAS[version].has_payload_limits && (!value || readable);
    workload->max_inline_bytes = readable ? bytes + 1 : 0;
}

static void judge_for_4_0(const Section *server, bool has_comments, TikaConfig *config) {
    config->refusal_fix = "start Tika from the sizer's copy, which mends that";
    if (member(server->object, "metricsPort")) {
        config->refusal = "Tika 4.0 does not start from this config, as it has server.metricsPort";
        config->refusal_fix = "take it out, or run Tika 4.1 or later";
    } else if (has_comments) {
        config->refusal = "Tika 4.0's server does not start from this config, as it has comments";
    } else if (!server->object) {
        config->refusal = "Tika 4.0's server does not start from this config, as it has no \"server\" object";
    }
}

static void read_address(const Section *server, TikaConfig *config) {
    AUTO(text_free) Text host = {0};
    Section tls = {.name = "tlsConfig", .object = member(server->object, "tlsConfig"), .env = server->env};
    config->hides_address = read_number(server, "port", UINT16_MAX, &config->port, &(Error){0}) < 0;
    config->hides_address |= spell(member(server->object, "host"), server->env, &host, &(Error){0}) < 0;
    snprintf(config->host, sizeof config->host, "%s", text_str(&host));
    if (read_boolean(&tls, "active", &config->serves_tls, &(Error){0}) < 0)
        config->serves_tls = true;
    read_number(server, "metricsPort", UINT16_MAX, &config->metrics_port, &(Error){0});
}

static int read_sections(const Section *pipes, const Section *server, const ConfigSource *source, TikaConfig *config,
                         Error *error) {
    Workload *workload = &config->workload;
    if (pipes->object && !json_is_object(pipes->object))
        return error_input(error, "pipes: must be an object");
    if (server->object && !json_is_object(server->object))
        return error_input(error, "server: must be an object");

    read_address(server, config);
    /* The plan does not depend on these, so a bad one is Tika's to refuse. */
    read_number(pipes, "maxWaitForClientMillis", INT64_MAX, &config->client_wait_ms, &(Error){0});
    read_number(pipes, "socketTimeoutMillis", INT64_MAX, &config->idle_ms, &(Error){0});
    read_inline_limit(pipes, source->version, workload);
    str_assign(&config->temp_dir, json_string_value(member(pipes->object, "tempDirectory")));

    bool shared = false;
    int r = read_boolean(pipes, "useSharedServer", &shared, error);
    workload->mode = shared ? MODE_SHARED : MODE_PER_CLIENT;
    config->sets_mode = member(pipes->object, "useSharedServer");
    if (r == 0 && !source->override)
        r = read_number(pipes, "numClients", MAX_CLIENTS, &workload->num_clients, error);
    if (r == 0)
        r = read_number(pipes, "maxIpcPayloadBytes", INT32_MAX, &workload->max_payload_bytes, error);
    if (r == 0)
        r = read_pools(server, config, error);
    return r < 0 ? r : read_jvm_args(pipes, source->override, config, error);
}

int config_read_json(Text *text, const ConfigSource *source, TikaConfig *config, Error *error) {
    json_auto_t *document = NULL;
    /* With or without a byte order mark, the first ASCII character comes with a zero byte. */
    if (strlen(text_str(text)) < min_u64(text->length, 4))
        return error_input(error, "line 1, column 1: this is UTF-16 or UTF-32; save the file as UTF-8");
    AUTO_FREE char *with_comments = str_format("%s", text_str(text));
    int r = json_text_parse(text, &document, error);
    Section pipes = {.name = "pipes", .object = member(document, "pipes"), .env = source->env};
    Section server = {.name = "server", .object = member(document, "server"), .env = source->env};
    if (r == 0)
        r = read_sections(&pipes, &server, source, config, error);
    if (r < 0)
        return r;

    read_ocr(document, source->env, config);
    Section limits = {.object = member(member(document, "parse-context"), "timeout-limits"),
                      .env = source->env,
                      .name = "timeout-limits"};
    read_number(&limits, "totalTaskTimeoutMillis", INT64_MAX, &config->task_timeout_ms, &(Error){0});
    size_t read_length = (size_t)(strrchr(text->data, '}') - text->data); /* Tika stops at the closing brace */
    if (source->version == TIKA_4_0)
        judge_for_4_0(&server, memcmp(text->data, with_comments, read_length) != 0, config);
    if (source->plugins && !member(document, "plugin-roots"))
        json_object_set_new(document, "plugin-roots", json_string(source->plugins));
    config->has_deadline = TIKAS[source->version].has_deadline;
    json_text_add(&config->copy, document);
    return 0;
}

Text config_render(const TikaConfig *config, const Plan *plan, const Strings *jvm_args, bool pages_wait) {
    const Workload *workload = &config->workload;
    json_t *document = json_loads(config->copy.data, JSON_ALLOW_NUL, NULL);
    if (!document)
        abort();
    if (pages_wait && config->has_deadline && config->ocr != OCR_EXCLUDED)
        lift_deadline(document);
    object_made(document, "server"); /* the server refuses a -c file without it */
    json_t *pipes = object_made(document, "pipes");
    json_object_set_new(pipes, "numClients", json_unsigned(plan->shape.num_clients));
    if (plan->shape.mode != workload->mode)
        json_object_set_new(pipes, "useSharedServer", json_true());
    json_object_set_new(pipes, "forkedJvmArgs", strings_to_json(jvm_args));
    if (workload->has_payload_limits && !workload->max_payload_bytes)
        json_object_set_new(pipes, "maxIpcPayloadBytes", json_unsigned(plan->max_payload_bytes));
    if (workload->has_payload_limits && !workload->max_inline_bytes)
        json_object_set_new(pipes, "maxInlineBytes", json_unsigned(plan->max_inline_bytes));
    Text text = {0};
    json_text_add(&text, document);
    json_decref(document);
    malloc_trim(0);
    return text;
}
