/* The kinds of value that options take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *placeholder;                       /* as --help shows it; NULL for a switch */
    const char *expected;                          /* for an error message */
    bool (*read)(const char *string, void *field); /* NULL for a number */
    struct {
        int (*parse)(const char *string, uint64_t *value);
        uint64_t least, most;
    } number;
} ValueKind;

bool value_read(const ValueKind *kind, const char *string, void *field);

extern const ValueKind VALUE_SWITCH, VALUE_CHOICE, VALUE_FILE, VALUE_DIRECTORY, VALUE_NAME, VALUE_URL, VALUE_ADDRESS,
    VALUE_CPUS, VALUE_MEMORY, VALUE_HEAP, VALUE_SIZE, VALUE_RESERVE, VALUE_CLIENTS, VALUE_POOLS, VALUE_CORES,
    VALUE_INTERVAL, VALUE_GRACE, VALUE_PORT, VALUE_PID, VALUE_VERSION, VALUE_RESOURCES;
