#include "base/text.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"

static void *resize(void *memory, size_t count, size_t size) {
    void *resized = reallocarray(memory, count, size);
    if (!resized)
        abort();
    return resized;
}

void *memory_new(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

void *array_grow(void *items, size_t count, size_t item_size) {
    bool full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    return full ? resize(items, count ? count * 2 : 1, item_size) : items;
}

#define FORMAT_INTO(string, format)                                                                                    \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        if (vasprintf(&(string), format, arguments) < 0)                                                               \
            abort();                                                                                                   \
        va_end(arguments);                                                                                             \
    } while (0)

char *str_format(const char *format, ...) {
    char *string = NULL;
    FORMAT_INTO(string, format);
    return string;
}

/* U+0080 to U+009F, which a terminal obeys too. */
static bool is_wide_control(const char *at) {
    return (unsigned char)at[0] == 0xc2 && (unsigned char)at[1] < 0xa0;
}

char *str_printable(const char *string) {
    bool utf8 = str_is_utf8(string);
    Text text = {0};
    text_append(&text, "", 0);
    for (const char *at = string; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !utf8) || is_wide_control(at) ||
            (at > string && is_wide_control(at - 1)))
            text_add(&text, "\\x%02x", byte);
        else
            text_append(&text, at, 1);
    }
    return text.data;
}

void str_assign(char **slot, const char *value) {
    char *copy = value ? str_format("%s", value) : NULL;
    free(*slot);
    *slot = copy;
}

const char *str_after(const char *string, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

char *str_trim(char *string) {
    string += strspn(string, WHITESPACE);
    for (size_t end = strlen(string); end > 0 && strchr(WHITESPACE, string[end - 1]); end--)
        string[end - 1] = '\0';
    return string;
}

bool str_lists(const char *list, const char *separators, const char *word) {
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        size_t length = strcspn(list, separators);
        if (str_after(list, word) == list + length)
            return true;
        list += length;
    }
    return false;
}

/* FNV-1a */
uint64_t str_hash(const char *string) {
    uint64_t value = UINT64_C(0xcbf29ce484222325);
    for (; *string; string++)
        value = (value ^ (unsigned char)*string) * UINT64_C(0x100000001b3);
    return value;
}

bool str_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool str_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && str_equal(string + length - suffix_length, suffix);
}

bool str_is_utf8(const char *string) {
    json_auto_t *checked = json_string(string);
    return checked != NULL;
}

void text_reserve(Text *text, size_t capacity) {
    if (capacity <= text->capacity)
        return;
    text->capacity = max_u64(capacity, text->capacity * 2);
    text->data = resize(text->data, text->capacity, 1);
    text->data[text->length] = '\0';
}

void text_append(Text *text, const char *bytes, size_t length) {
    text_reserve(text, text->length + length + 1);
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(Text *text, const char *format, ...) {
    AUTO_FREE char *string = NULL;
    FORMAT_INTO(string, format);
    text_append(text, string, strlen(string));
}

Text text_of(const char *string) {
    Text text = {0};
    text_add(&text, "%s", string);
    return text;
}

const char *text_str(const Text *text) {
    return text->data ? text->data : "";
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

void strings_add(Strings *strings, const char *format, ...) {
    strings->items = array_grow(strings->items, strings->count, sizeof *strings->items);
    FORMAT_INTO(strings->items[strings->count], format);
    strings->count++;
}

void strings_add_all(Strings *strings, const Strings *more) {
    for (size_t i = 0; i < more->count; i++)
        strings_add(strings, "%s", more->items[i]);
}

bool strings_contain(const Strings *strings, const char *string) {
    for (size_t i = 0; i < strings->count; i++)
        if (str_equal(strings->items[i], string))
            return true;
    return false;
}

void strings_free(Strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (Strings){0};
}
