#include "tika/config_json.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/quantity.h"
#include "tika/jvm_options.h"

#define PLACEHOLDER "${env:"

typedef struct {
    const char *name;
    json_t *object; /* NULL when the config has no such section */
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

/* The server starts one pool for the endpoints that answer at once, and another for /async. */
static int read_pools(const Section *server, uint64_t *pools, Error *error) {
    AUTO(strings_free) Strings endpoints = {0};
    bool allow_pipes = false;
    int r = read_strings(server, "endpoints", &endpoints, error);
    if (r == 0)
        r = read_boolean(server, "allowPipes", &allow_pipes, error);
    if (r < 0)
        return r;

    bool sync = endpoints.count == 0;
    bool async = endpoints.count == 0;
    for (size_t i = 0; i < endpoints.count; i++) {
        AUTO(text_free) Text name = {0};
        r = resolve(endpoints.items[i], server->env, &name, error);
        if (r < 0)
            return error_context(error, r, "server.endpoints[%zu]", i);
        sync = sync || str_lists("tika rmeta meta unpack detect pipes", " ", name.data);
        async = async || str_equal(name.data, "async");
    }
    *pools = sync && async && allow_pipes ? 2 : 1;
    return 0;
}

/* A placeholder that cannot bear on size, such as a password, is Tika's to resolve. */
static int resolve_if_size(const char *argument, const ProcessEnv *env, Text *resolved, Error *error) {
    const char *placeholder = strstr(argument, PLACEHOLDER);
    AUTO_FREE char *prefix = str_format("%.*s", placeholder ? (int)(placeholder - argument) : 0, argument);
    if (jvm_prefix_may_set_size(prefix))
        return resolve(argument, env, resolved, error);
    text_add(resolved, "%s", argument);
    return 0;
}

static int read_jvm_args(const Section *pipes, bool override, TikaConfig *config, Error *error) {
    AUTO(strings_free) Strings arguments = {0};
    AUTO(jvm_options_free) JvmOptions options = {0};
    int r = read_strings(pipes, "forkedJvmArgs", &arguments, error);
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

int config_read_json(const ConfigSource *source, TikaConfig *config, Error *error) {
    Workload *workload = &config->workload;
    Section pipes = {"pipes", member(config->document, "pipes"), source->env};
    Section server = {"server", member(config->document, "server"), source->env};
    if (pipes.object && !json_is_object(pipes.object))
        return error_input(error, "pipes: must be an object");
    if (server.object && !json_is_object(server.object))
        return error_input(error, "server: must be an object");

    /* The plan does not depend on the port, so a bad one is Tika's to refuse. */
    read_number(&server, "metricsPort", UINT16_MAX, &config->metrics_port, &(Error){0});

    bool shared = false;
    int r = read_boolean(&pipes, "useSharedServer", &shared, error);
    workload->mode = shared ? MODE_SHARED : MODE_PER_CLIENT;
    if (r == 0 && !source->override)
        r = read_number(&pipes, "numClients", MAX_CLIENTS, &workload->num_clients, error);
    if (r == 0)
        r = read_number(&pipes, "maxIpcPayloadBytes", INT32_MAX, &workload->max_payload_bytes, error);
    if (r == 0)
        r = read_pools(&server, &workload->pools, error);
    return r < 0 ? r : read_jvm_args(&pipes, source->override, config, error);
}
