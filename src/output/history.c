#include "output/history.h"

#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"

/* Beyond those that a running JVM needs. They serve `check --pid` where the daemon itself cannot see Tika. */
enum { SPARE_ENTRIES = 256 };

static void append(History *history, const char *name, uint64_t since_ms, uint64_t value) {
    HistoryEntry entry = {.since_ms = since_ms, .value = value};
    snprintf(entry.name.text, sizeof entry.name.text, "%s", name);
    history->entries = array_grow(history->entries, history->count, sizeof entry);
    history->entries[history->count++] = entry;
}

History history_load(const Directory *directory) {
    History history = {0};
    AUTO(text_free) Text content = {0};
    directory_read(directory, HISTORY_NAME, &content, NULL);
    for (char *rest = content.data, *line = NULL; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        const char *since = strsep(&line, " ");
        uint64_t since_ms = 0;
        uint64_t value = 0;
        if (line && parse_integer(since, &since_ms) == 0 && parse_integer(line, &value) == 0 && value <= MAX_BYTES)
            append(&history, name, since_ms, value);
    }
    return history;
}

Text render_history(const History *history) {
    Text text = {0};
    for (size_t i = 0; i < history->count; i++) {
        const HistoryEntry *entry = &history->entries[i];
        text_add(&text, "%s %ju %ju\n", entry->name.text, (uintmax_t)entry->since_ms, (uintmax_t)entry->value);
    }
    return text;
}

void history_free(History *history) {
    free(history->entries);
    *history = (History){0};
}

/* The value that the file has now, and since when. The rename that puts a file in place sets its change time. */
static HistoryEntry read_present(const Directory *directory, const char *name) {
    AUTO(text_free) Text content = {0};
    struct stat status = {0};
    bool is_env = str_equal(name, ENV_NAME);
    if (!is_env && !str_equal(name, PARENT_ARGS_NAME) && !argfile_shape(name, &(Shape){0}))
        return (HistoryEntry){0};
    directory_read(directory, name, &content, &status);

    const char *start = line_value(text_str(&content), is_env ? "TIKA_NUM_CLIENTS='" : "-Xmx") ?: "";
    AUTO_FREE char *value = str_format("%.*s", (int)strcspn(start, "'\n"), start);
    HistoryEntry present = {.since_ms = timespec_ms(status.st_ctim)};
    parse_jvm_size(value, &present.value);
    return present;
}

/* The entry that was current at that time, or else the earliest. */
static const HistoryEntry *find(const History *history, const char *name, uint64_t when_ms) {
    const HistoryEntry *found = NULL;
    for (size_t i = 0; i < history->count; i++) {
        const HistoryEntry *entry = &history->entries[i];
        if ((!found || entry->since_ms <= when_ms) && str_equal(entry->name.text, name))
            found = entry;
    }
    return found;
}

void history_observe(History *history, const Directory *directory) {
    AUTO(strings_free) Strings names = directory_names(directory);
    for (size_t i = 0; i < names.count; i++) {
        HistoryEntry present = read_present(directory, names.items[i]);
        const HistoryEntry *latest = present.value ? find(history, names.items[i], UINT64_MAX) : NULL;
        if (present.value && (!latest || latest->value != present.value))
            append(history, names.items[i], present.since_ms, present.value);
    }
}

static bool needed(const History *history, const HistoryEntry *entry, const uint64_t *starts_ms, size_t count) {
    for (size_t i = 0; i <= count; i++)
        if (find(history, entry->name.text, i < count ? starts_ms[i] : UINT64_MAX) == entry)
            return true;
    return false;
}

void history_prune(History *history, const uint64_t *starts_ms, size_t count) {
    for (size_t i = 0; i + SPARE_ENTRIES < history->count;) {
        HistoryEntry *entry = &history->entries[i];
        if (needed(history, entry, starts_ms, count))
            i++;
        else
            memmove(entry, entry + 1, (--history->count - i) * sizeof *entry);
    }
}

uint64_t history_value(const History *history, const Directory *directory, const char *name, uint64_t when_ms) {
    HistoryEntry present = read_present(directory, name);
    const HistoryEntry *past = present.since_ms > when_ms ? find(history, name, when_ms) : NULL;
    return past ? past->value : present.value;
}
