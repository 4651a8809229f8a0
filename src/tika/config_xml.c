#include <expat.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "tika/config.h"
#include "tika/jvm_options.h"

#define OCR_PARSER ".TesseractOCRParser"

typedef struct {
    XML_Parser parser;
    TikaConfig *config;
    const char *passed_limit;
    unsigned elements;
    size_t depth;
    Text path; /* such as /server/forkedJvmArgs/arg: below the root, and without <params>, which Tika skips */
    size_t path_lengths[MAX_CONFIG_DEPTH];
    Text content;     /* of the latest element */
    size_t ocr_depth; /* of tesseract's <parser>, while inside it */
    bool in_skip_ocr;
    bool in_ocr_timeout;
} Reader;

static void stop(Reader *reader, const char *limit) {
    reader->passed_limit = limit;
    XML_StopParser(reader->parser, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (str_equal(attributes[0], name))
            return attributes[1];
    return "";
}

static void note_ocr(Reader *reader, const char *name, const char **attributes) {
    OcrSetting *ocr = &reader->config->ocr;
    bool is_tesseract = str_ends_with(attribute(attributes, "class"), OCR_PARSER);
    if (is_tesseract && str_equal(name, "parser")) {
        *ocr = OCR_SET_UP;
        reader->ocr_depth = reader->depth;
    } else if (is_tesseract && str_equal(name, "parser-exclude") && *ocr == OCR_UNMENTIONED) {
        *ocr = OCR_EXCLUDED;
    }
    reader->in_skip_ocr = reader->ocr_depth && str_equal(attribute(attributes, "name"), "skipOcr");
    /* Tika passes over a timeoutSeconds here in silence. */
    reader->in_ocr_timeout = reader->ocr_depth && str_equal(attribute(attributes, "name"), "timeout");
}

static void on_start(void *context, const char *qualified_name, const char **attributes) {
    Reader *reader = context;
    const char *colon = strchr(qualified_name, ':');
    const char *name = colon ? colon + 1 : qualified_name;
    if (reader->depth == MAX_CONFIG_DEPTH || ++reader->elements > MAX_CONFIG_VALUES) {
        stop(reader, "more than the limit of 50,000 elements, nested 100 levels deep");
        return;
    }
    reader->path_lengths[reader->depth++] = reader->path.length;
    if (reader->depth > 1 && !str_equal(name, "params"))
        text_add(&reader->path, "/%s", name);
    text_free(&reader->content);
    note_ocr(reader, name, attributes);
}

static void on_text(void *context, const char *bytes, int length) {
    Reader *reader = context;
    if (reader->content.length <= MAX_JVM_ARGS_BYTES)
        text_append(&reader->content, bytes, (size_t)length);
}

static void take_ports(TikaConfig *config, const char *ports) {
    config->workload.pools = program_count_ports(ports) ?: 1;
    config->port = strtoul(ports, NULL, 10);
}

static void on_end(void *context, const char *name) {
    (void)name;
    Reader *reader = context;
    TikaConfig *config = reader->config;
    if (reader->passed_limit)
        return;
    text_append(&reader->path, "", 0);
    text_append(&reader->content, "", 0);
    const char *content = str_trim(reader->content.data);
    const char *item = str_after(reader->path.data, "/server/forkedJvmArgs/");
    if (item && !strchr(item, '/') && *content)
        strings_add(&config->resolved_jvm_args, "%s", content);
    else if (str_equal(reader->path.data, "/server/port"))
        take_ports(config, content);
    else if (str_equal(reader->path.data, "/server/host"))
        snprintf(config->host, sizeof config->host, "%s", content);
    else if (str_equal(reader->path.data, "/server/tlsConfig/active"))
        config->serves_tls = strcasecmp(content, "true") == 0;
    else if (str_equal(reader->path.data, "/server/taskTimeoutMillis"))
        config->task_timeout_ms = strtoull(content, NULL, 10);
    else if (str_equal(reader->path.data, "/server/noFork"))
        config->workload.no_watchdog = strcasecmp(content, "true") == 0;
    else if (reader->in_skip_ocr && strcasecmp(content, "true") == 0)
        config->ocr = OCR_EXCLUDED;
    else if (reader->in_ocr_timeout)
        config->ocr_timeout_ms = min_u64(strtoull(content, NULL, 10), INT32_MAX) * MS_PER_SECOND;

    reader->in_skip_ocr = reader->in_ocr_timeout = false;
    reader->ocr_depth = reader->ocr_depth == reader->depth ? 0 : reader->ocr_depth;
    reader->path.length = reader->path_lengths[--reader->depth];
    text_free(&reader->content);
}

/* Java knows encodings that expat does not, such as windows-1252. All that is read here is ASCII. */
static int take_as_latin_1(void *context, const char *name, XML_Encoding *encoding) {
    (void)context, (void)name;
    for (int byte = 0; byte < (int)COUNT_OF(encoding->map); byte++)
        encoding->map[byte] = byte;
    return XML_STATUS_OK;
}

/* expat takes in a whole tag's attributes before it calls us. */
static bool has_too_many_attributes(const Text *text) {
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++)
        count += text->data[i] == '=';
    return count > MAX_CONFIG_VALUES;
}

static int parse(const Text *text, TikaConfig *config, Error *error) {
    Reader reader = {.parser = XML_ParserCreate(NULL), .config = config};
    if (!reader.parser)
        abort();
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetUnknownEncodingHandler(reader.parser, take_as_latin_1, NULL);
    int r = 0;
    if (XML_Parse(reader.parser, text->data, (int)text->length, true) != XML_STATUS_OK)
        r = error_input(error, "line %lu, column %lu: %s", XML_GetCurrentLineNumber(reader.parser),
                        XML_GetCurrentColumnNumber(reader.parser) + 1,
                        reader.passed_limit ?: XML_ErrorString(XML_GetErrorCode(reader.parser)));
    XML_ParserFree(reader.parser);
    text_free(&reader.path);
    text_free(&reader.content);
    return r;
}

int config_read_xml(const Text *text, const ProcessEnv *env, TikaConfig *config, Error *error) {
    const Strings *arguments = &config->resolved_jvm_args;
    const char *start = text_str(text);
    if (strspn(start, WHITESPACE) == text->length)
        return error_input(error, "it is empty");
    if (start[strcspn(start, "<{")] == '{' || !memchr(start, '<', text->length))
        return error_input(error, "Tika 3 takes an XML config, and this is not one; for Tika 4, pass --tika-version 4");
    if (has_too_many_attributes(text))
        return error_input(error, "more attributes than the limit of 50,000");
    int r = parse(text, config, error);
    if (r == 0)
        r = config_check_jvm_args(arguments, error);

    AUTO(jvm_options_free) JvmOptions options = {0};
    for (size_t i = 0; i < arguments->count && r == 0; i++)
        if (jvm_options_add(&options, env, arguments->items[i]) < 0)
            r = error_input(error, "<arg> number %zu of <forkedJvmArgs>: java would refuse this value", i + 1);
    config->workload.fork = options.sizes;
    return r;
}
