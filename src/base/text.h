/* Strings that grow, and lists of them. Running out of memory aborts: every input has a size limit. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define WHITESPACE " \t\r\n\f\v"

typedef struct {
    char *data; /* NUL-terminated once anything was added, even nothing */
    size_t length, capacity;
} Text;

typedef struct {
    char **items;
    size_t count;
} Strings;

/* Zeroed, for the caller to free. */
__attribute__((returns_nonnull)) void *memory_new(size_t size);

/* Makes room for item `count` of an array that only this function has grown. Returns the array. */
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t count, size_t item_size);

/* A new string that the caller frees. */
PRINTF_LIKE(1) __attribute__((returns_nonnull)) char *str_format(const char *format, ...);

/* A new string with control characters, and bytes that are not UTF-8, spelled \xNN: safe on one log line. */
char *str_printable(const char *string);

/* Replaces the owned string in *slot with a copy of `value`, or with NULL. */
void str_assign(char **slot, const char *value);

/* What follows `prefix`, or NULL when the string starts otherwise. */
const char *str_after(const char *string, const char *prefix);

/* Cuts the whitespace off both ends, in place. */
char *str_trim(char *string);

/* Whether `word` is one of the items of `list`, which any of `separators` divide. */
bool str_lists(const char *list, const char *separators, const char *word);

uint64_t str_hash(const char *string);
bool str_equal(const char *a, const char *b);
bool str_ends_with(const char *string, const char *suffix);
bool str_is_utf8(const char *string);

Text text_of(const char *string);
void text_reserve(Text *text, size_t capacity);
void text_append(Text *text, const char *bytes, size_t length);
PRINTF_LIKE(2) void text_add(Text *text, const char *format, ...);
/* The content, which is "" for a Text that nothing was added to. */
const char *text_str(const Text *text);
void text_free(Text *text);

PRINTF_LIKE(2) void strings_add(Strings *strings, const char *format, ...);
void strings_add_all(Strings *strings, const Strings *more);
bool strings_contain(const Strings *strings, const char *string);
void strings_free(Strings *strings);
