/* What has been seen of Tika and outlives the sizer: the peaks, the recent ends, and how long it was watched. */
#pragma once

#include <jansson.h>

#include "live/ending.h"
#include "plan/recommend.h"
#include "proc/process.h"

enum { RECENT_ENDS = 16 };

typedef struct {
    uint64_t time; /* in seconds since 1970, to match with other logs */
    pid_t pid;
    uint64_t start_ticks;
    uint64_t slot;
    int client_id; /* as Tika's log has it, or -1 */
    Reason reason;
    int status;
    uint64_t peak_bytes;
} End;

typedef struct {
    uint64_t watched_ms;
    Load load;
    End ends[RECENT_ENDS]; /* the latest first */
    size_t end_count;
} Record;

void record_add_end(Record *record, const End *end);
bool record_has_end(const Record *record, const Process *process);

/* Adds `watchedSeconds`, `peaks` and `ends` to an object. */
void record_to_json(const Record *record, json_t *object);

/* The way back. Empty unless all of it is sound. */
Record record_from_json(json_t *object);
