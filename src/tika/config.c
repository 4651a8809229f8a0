#include "tika/config.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "tika/jvm_options.h"

int config_check_jvm_args(const Strings *arguments, Error *error) {
    size_t bytes = 0;
    for (size_t i = 0; i < arguments->count; i++)
        bytes += strlen(arguments->items[i]) + 1;
    if (arguments->count > MAX_JVM_ARGS || bytes > MAX_JVM_ARGS_BYTES)
        return error_input(error, "forkedJvmArgs: more than the limit of 4,096 entries and 128 KiB");
    return 0;
}

void config_discard_sizes(TikaConfig *config) {
    if (!config->copy.length)
        return; /* Tika 3 reads the XML itself, so what is there stays */
    Strings kept = {0};
    for (size_t i = 0; i < config->jvm_args.count; i++)
        if (!jvm_argument_sets_size(config->resolved_jvm_args.items[i]))
            strings_add(&kept, "%s", config->jvm_args.items[i]);
    strings_free(&config->jvm_args);
    strings_free(&config->resolved_jvm_args);
    strings_add_all(&config->resolved_jvm_args, &kept);
    config->jvm_args = kept;
    config->workload.num_clients = 0;
    JvmSizes *sizes = &config->workload.fork;
    sizes->heap_bytes = 0;
    sizes->heap_ppm = 0;
    sizes->max_ram_bytes = 0;
    sizes->cpus = 0;
}

void config_free(TikaConfig *config) {
    text_free(&config->copy);
    free(config->temp_dir);
    strings_free(&config->jvm_args);
    strings_free(&config->resolved_jvm_args);
    *config = (TikaConfig){0};
}

/* A gap is a string of this name, which no config has by chance, and a digit. */
#define GAP_NAME "tika-sizer gap 9c1e5a7d40b8f362 "
#define GAP_SPELLED "\"" GAP_NAME

static json_t *section(json_t *document, const char *name) {
    if (!json_is_object(json_object_get(document, name)))
        json_object_set_new(document, name, json_object());
    return json_object_get(document, name);
}

Text config_copy_make(json_t *document, const bool wanted[GAP_COUNT]) {
    static const char *const KEYS[] = {[GAP_NUM_CLIENTS] = "numClients",
                                       [GAP_JVM_ARGS] = "forkedJvmArgs",
                                       [GAP_MAX_PAYLOAD] = "maxIpcPayloadBytes",
                                       [GAP_MAX_INLINE] = "maxInlineBytes"};
    section(document, "server"); /* the server refuses a -c file without it */
    json_t *pipes = section(document, "pipes");
    for (Gap gap = 0; gap < GAP_COUNT; gap++)
        if (wanted[gap])
            json_object_set_new(pipes, KEYS[gap], json_sprintf(GAP_NAME "%d", (int)gap));
    Text text = {0};
    json_text_add(&text, document);
    return text;
}

Text config_copy_fill(const Text *copy, json_t *const values[GAP_COUNT]) {
    Text text = {0};
    const char *rest = copy->data;
    for (const char *gap = NULL; (gap = strstr(rest, GAP_SPELLED));) {
        const char *digit = gap + strlen(GAP_SPELLED);
        bool is_gap = *digit >= '0' && *digit < '0' + GAP_COUNT && digit[1] == '"';
        AUTO_FREE char *value = is_gap ? json_dumps(values[*digit - '0'], JSON_ENCODE_ANY) : NULL;
        text_append(&text, rest, (size_t)((value ? gap : digit) - rest));
        text_add(&text, "%s", value ?: "");
        rest = value ? digit + 2 : digit;
    }
    text_append(&text, rest, strlen(rest));
    return text;
}
