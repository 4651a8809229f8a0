#include "advice/metrics.h"

#include <string.h>

#include "base/json.h"
#include "base/quantity.h"
#include "base/units.h"

#define PREFIX "tika_sizer_"

/* clang-format off */
static const struct {
    const char *name;
    const char *path[3]; /* in the status; where that has no such value, there is no sample */
    const char *help;
} VALUES[] = {
    {"memory_limit_bytes", {"plan", "memory", "bytes"}, "The memory that Tika is sized for."},
    {"memory_trip_bytes", {"plan", "guard", "tripBytes"}, "The use at which the guard ends a process."},
    {"memory_used_bytes", {"usedBytes"}, "Memory in use that the kernel cannot reclaim."},
    {"memory_peak_bytes", {"peaks", "usedBytes"}, "The highest use that has been seen."},
    {"memory_recommended_bytes", {"recommendation", "bytes"}, "The limit for the documents that came back."},
    {"memory_recommended_for_failed_bytes", {"recommendation", "forFailedBytes"}, "The limit to try for those that ran out of memory."},
    {"memory_recommended_is_lower_bound", {"recommendation", "lowerBound"}, "1 if memory has run out, so that more may be needed."},
    {"watched_seconds", {"watchedSeconds"}, "How long Tika has been watched for the peaks and the recommendation."},
    {"fork_memory_peak_bytes", {"peaks", "forkBytes"}, "The most that any fork has held, with its children."},
    {"fork_heap_assured_bytes", {"plan", "perFork", "heapBytes"}, "The heap that every fork can fill at once."},
    {"fork_heap_ceiling_bytes", {"plan", "perFork", "ceilingBytes"}, "The -Xmx of a fork."},
    {"forks_planned", {"plan", "forks"}, "How many forks the plan has."},
    {"guard_active", {"guarding"}, "1 while a guard runs, and can see and signal Tika."},
    {"ocr_running", {"ocr", "running"}, "Tesseracts that have a turn."},
    {"ocr_waiting", {"ocr", "waiting"}, "Pages that wait for a turn."},
    {"ocr_wait_seconds_total", {"ocr", "waitSeconds"}, "How long pages have waited for their turns."},
    {"ocr_reruns_total", {"ocr", "reruns"}, "Pages whose tesseract was ended and run again."},
    {"ocr_timeouts_total", {"ocr", "timeouts"}, "Pages that Tika gave up on, and left out of its answer."},
    {"shrink_requests_total", {"shrinking", "requests"}, "How often a JVM was asked to give back its garbage."},
    {"shrink_freed_bytes_total", {"shrinking", "freedBytes"}, "What the JVMs gave back when asked."},
    {"async_documents_lost_total", {"asyncLost"}, "Documents whose fork the guard ended, and that may be of /async."},
    {"requests_running", {"requests", "running"}, "Requests that Tika is parsing."},
    {"requests_waiting", {"requests", "waiting"}, "Requests that wait in the gate."},
    {"request_wait_seconds_total", {"requests", "waitSeconds"}, "How long requests have waited in the gate."},
    {"request_reruns_total", {"requests", "reruns"}, "Requests that were lost and sent to Tika again."},
};
/* clang-format on */

static void add_heading(Text *text, const char *name, const char *help) {
    text_add(text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name,
             str_ends_with(name, "_total") ? "counter" : "gauge");
}

/* Every label is a name of our own. */
static const char *label_of(const char *name) {
    return name[strspn(name, "abcdefghijklmnopqrstuvwxyz-0123456789")] ? "" : name;
}

static void add_values(Text *text, const json_t *status) {
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        const json_t *value = status;
        for (size_t depth = 0; depth < COUNT_OF(VALUES[i].path) && VALUES[i].path[depth]; depth++)
            value = json_object_get(value, VALUES[i].path[depth]);
        if (!value)
            continue;
        add_heading(text, VALUES[i].name, VALUES[i].help);
        text_add(text, PREFIX "%s %.15g\n", VALUES[i].name, json_number_value(value) + json_is_true(value));
    }
}

static void add_processes(Text *text, const json_t *processes) {
    const json_t *first = json_array_get(processes, 0);
    bool has_parent = str_equal(json_string_at(first, "role"), "parent");
    add_heading(text, "parent_memory_bytes", "What Tika's first JVM holds.");
    text_add(text, PREFIX "parent_memory_bytes %s\n",
             label_number(has_parent ? json_number_at(first, "bytes") : 0).text);

    size_t busy = 0;
    add_heading(text, "fork_memory_bytes", "What a fork holds, with its children.");
    for (size_t i = has_parent; i < json_array_size(processes); i++) {
        const json_t *fork = json_array_get(processes, i);
        text_add(text, PREFIX "fork_memory_bytes{slot=\"%s\"} %s\n", label_number(json_number_at(fork, "slot")).text,
                 label_number(json_number_at(fork, "bytes")).text);
        busy += str_equal(json_string_at(fork, "state"), "busy");
    }
    add_heading(text, "forks", "The forks that run, by whether they have worked since the last look.");
    text_add(text, PREFIX "forks{state=\"busy\"} %zu\n" PREFIX "forks{state=\"idle\"} %zu\n", busy,
             json_array_size(processes) - has_parent - busy);
}

static void add_counters(Text *text, const char *name, const char *label, json_t *counts, const char *help) {
    add_heading(text, name, help);
    const char *key = NULL;
    const json_t *count = NULL;
    json_object_foreach (counts, key, count) {
        text_add(text, PREFIX "%s{%s=\"%s\"} %lld\n", name, label, label_of(key), json_integer_value(count));
    }
}

static void add_findings(Text *text, const json_t *findings) {
    add_heading(text, "finding", "1 for each finding that stands.");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        text_add(text, PREFIX "finding{code=\"%s\",level=\"%s\"} 1\n", label_of(json_string_at(finding, "code")),
                 label_of(json_string_at(finding, "level")));
    }
}

Text render_metrics(json_t *status) {
    Text text = {0};
    add_heading(&text, "up", "1 if the sizer answers.");
    text_add(&text, PREFIX "up %d\n", status != NULL);
    if (!status)
        return text;
    add_values(&text, status);
    add_processes(&text, json_object_get(status, "processes"));
    add_counters(&text, "fork_exits_total", "reason", json_object_get(status, "exits"), "Forks that have ended.");
    add_counters(&text, "guard_kills_total", "victim", json_object_get(status, "guardKills"),
                 "Processes that the guard has ended.");
    const json_t *requests = json_object_get(status, "requests");
    if (requests) {
        add_counters(&text, "requests_total", "code", json_object_get(requests, "codes"), "Answers, by their status.");
        add_counters(&text, "documents_failed_total", "reason", json_object_get(requests, "failed"),
                     "Documents that have failed by themselves.");
    }
    add_findings(&text, json_object_get(status, "findings"));
    return text;
}
