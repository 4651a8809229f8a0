#include "fuzz.h"

#include "base/json.h"
#include "tika/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char no_process[] = "/dev/null"; /* nothing is below it, so no argfile is ever opened */
    AUTO(text_free) Text text = {0};
    AUTO(config_free) TikaConfig config = {0};
    Error error = {0};
    json_auto_t *document = NULL;
    text_append(&text, size ? (const char *)data : "", size);
    json_auto_t *plain = json_loadb(text.data, size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);

    if (json_text_parse(&text, &document, &error) < 0) {
        /* What is JSON without any stripping is refused only for its depth, or for a NUL that jansson lets by. */
        must(error.bad_input && (!json_is_object(plain) || strstr(error.text, "nested") || memchr(data, 0, size)));
        return 0;
    }
    must(!plain || json_equal(plain, document));

    AUTO(text_free) Text written = {0};
    json_auto_t *read_back = NULL;
    json_text_add(&written, document);
    must(json_text_parse(&written, &read_back, &error) == 0 && json_equal(read_back, document));

    if (config_read_json(&text, &(ConfigSource){.env = &(ProcessEnv){.proc_dir = no_process}}, &config, &error) == 0) {
        json_auto_t *value = json_integer(1);
        AUTO(text_free) Text copy = config_render(&config, &(Plan){.shape.num_clients = 1}, &(Strings){0}, true);
        json_auto_t *copied = json_loads(copy.data, JSON_ALLOW_NUL, NULL);
        must(json_equal(json_object_get(json_object_get(copied, "pipes"), "numClients"), value));
    }
    return 0;
}
