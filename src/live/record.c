#include "live/record.h"

#include <stddef.h>
#include <string.h>

#include "base/cleanup.h"
#include "output/plan_json.h"
#include "proc/exit_status.h"

static const struct {
    const char *name;
    size_t field; /* in Load */
    uint64_t most;
} PEAKS[] = {
    {"usedBytes", offsetof(Load, used_bytes), MAX_BYTES},
    {"forkBytes", offsetof(Load, fork_bytes), MAX_BYTES},
    {"forkHeapBytes", offsetof(Load, fork_heap_bytes), MAX_BYTES},
    {"parentHeapBytes", offsetof(Load, parent_heap_bytes), MAX_BYTES},
    {"forks", offsetof(Load, forks), MAX_CLIENTS},
    {"failedLimitBytes", offsetof(Load, failed_limit_bytes), MAX_BYTES},
};

static uint64_t *peak_in(Load *load, size_t i) {
    return (uint64_t *)((char *)load + PEAKS[i].field);
}

void record_add_end(Record *record, const End *end) {
    memmove(record->ends + 1, record->ends, (RECENT_ENDS - 1) * sizeof *end);
    record->ends[0] = *end;
    record->end_count = min_u64(record->end_count + 1, RECENT_ENDS);
}

bool record_has_end(const Record *record, const Process *process) {
    for (size_t i = 0; i < record->end_count; i++)
        if (record->ends[i].pid == process->pid && record->ends[i].start_ticks == process->start_ticks)
            return true;
    return false;
}

static json_t *end_to_json(const End *end) {
    AUTO_FREE char *message = reason_describe(end->reason, end->status);
    return json_pack("{so si so so* ss ss so* so}", "time", json_unsigned(end->time), "pid", end->pid, "slot",
                     json_unsigned(end->slot), "clientId", end->client_id < 0 ? NULL : json_integer(end->client_id),
                     "reason", reason_name(end->reason), "message", message, "waitStatus",
                     end->status == EXIT_STATUS_UNKNOWN ? NULL : json_integer(end->status), "peakBytes",
                     json_unsigned(end->peak_bytes));
}

void record_to_json(const Record *record, json_t *object) {
    Load load = record->load;
    json_t *peaks = json_object();
    for (size_t i = 0; i < COUNT_OF(PEAKS); i++)
        json_object_set_new(peaks, PEAKS[i].name, json_unsigned(*peak_in(&load, i)));
    json_t *ends = json_array();
    for (size_t i = 0; i < record->end_count; i++)
        json_array_append_new(ends, end_to_json(&record->ends[i]));
    json_object_set_new(object, "watchedSeconds", json_unsigned(record->watched_ms / MS_PER_SECOND));
    json_object_set_new(object, "peaks", peaks);
    json_object_set_new(object, "ends", ends);
}

static bool end_from_json(json_t *object, End *end) {
    *end = (End){.time = json_number_at(object, "time"),
                 .slot = json_number_at(object, "slot"),
                 .client_id = -1,
                 .reason = reason_named(json_string_at(object, "reason")),
                 .status = EXIT_STATUS_UNKNOWN,
                 .peak_bytes = json_number_at(object, "peakBytes")};
    int r =
        json_unpack(object, "{si s?i s?i}", "pid", &end->pid, "clientId", &end->client_id, "waitStatus", &end->status);
    return r == 0 && end->reason != REASON_COUNT;
}

Record record_from_json(json_t *object) {
    const json_t *peaks = json_object_get(object, "peaks");
    const json_t *ends = json_object_get(object, "ends");
    Record record = {.watched_ms = min_u64(json_number_at(object, "watchedSeconds"), UINT32_MAX) * MS_PER_SECOND,
                     .end_count = min_u64(json_array_size(ends), RECENT_ENDS)};
    bool sound = json_is_array(ends);
    for (size_t i = 0; i < COUNT_OF(PEAKS); i++) {
        uint64_t value = json_number_at(peaks, PEAKS[i].name);
        *peak_in(&record.load, i) = value;
        sound = sound && json_is_integer(json_object_get(peaks, PEAKS[i].name)) && value <= PEAKS[i].most;
    }
    for (size_t i = 0; i < record.end_count && sound; i++)
        sound = end_from_json(json_array_get(ends, i), &record.ends[i]);
    return sound ? record : (Record){0};
}
