/* What each file said, and since when.
 *
 * A JVM reads its argfile once, and its command line shows only the name. Its start time and this history tell which
 * heap it got. For an argfile the value is the heap in bytes, and for tika.env it is numClients. */
#pragma once

#include <stdint.h>

#include "output/directory.h"
#include "output/names.h"

typedef struct {
    FileName name;
    uint64_t since_ms;
    uint64_t value;
} HistoryEntry;

typedef struct {
    HistoryEntry *entries; /* oldest first */
    size_t count;
} History;

/* The history stored in the directory, which may be none. */
History history_load(const Directory *directory);
Text render_history(const History *history);
void history_free(History *history);

/* Notes the files whose values are not yet the latest entries. */
void history_observe(History *history, const Directory *directory);

/* Keeps the history short. It spares what was current at any of the `count` start times. */
void history_prune(History *history, const uint64_t *starts_ms, size_t count);

/* The file's value at that time, as far as is known; now for UINT64_MAX. 0 if it has none. */
uint64_t history_value(const History *history, const Directory *directory, const char *name, uint64_t when_ms);
