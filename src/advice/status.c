#include "advice/status.h"

#include <stdlib.h>

#include "advice/fixes.h"
#include "advice/plan_json.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/json.h"
#include "base/loop.h"
#include "base/quantity.h"
#include "plan/payload.h"
#include "plan/plan.h"

enum { SCHEMA = 1 };

/* Most loads come round in a day. */
#define ENOUGH_WATCHING_MS (MS_PER_SECOND * 24 * 3600)

/* Several times what the most forks and every finding take. */
#define MAX_STORED_BYTES (256 * KIB)

static json_t *process_to_json(const char *role, const Weight *weight) {
    return json_pack("{ss si so so so}", "role", role, "pid", weight->process.pid, "bytes",
                     json_unsigned(weight->bytes), "childrenBytes", json_unsigned(weight->children_bytes), "peakBytes",
                     json_unsigned(weight->peak_bytes));
}

static json_t *processes_to_json(const Sample *sample) {
    json_t *array = json_array();
    if (sample->parent.process.pid)
        json_array_append_new(array, process_to_json("parent", &sample->parent));
    for (uint64_t slot = 0; slot < MAX_SAMPLED_FORKS; slot++) {
        for (const Fork *fork = sample->forks; fork < sample->forks + sample->fork_count; fork++) {
            if (fork->gone_ms || fork->slot != slot)
                continue;
            json_t *object = process_to_json("fork", &fork->weight);
            json_object_set_new(object, "slot", json_unsigned(slot));
            json_object_set_new(object, "state", json_string(fork->activity.busy ? "busy" : "idle"));
            json_object_set_new(object, "started", json_boolean(fork->activity.begun));
            json_array_append_new(array, object);
        }
    }
    return array;
}

json_t *sample_to_json(const Sample *sample, uint64_t port) {
    return json_pack("{si sb so so so so}", "schema", SCHEMA, "running", true, "time",
                     json_unsigned(clock_ms(CLOCK_REALTIME) / MS_PER_SECOND), "usedBytes",
                     json_unsigned(sample->use.used_bytes), "processes", processes_to_json(sample), "port",
                     json_unsigned(port));
}

json_t *ocr_to_json(const OcrCounts *counts) {
    return json_pack("{so so sf so so}", "running", json_unsigned(counts->running), "waiting",
                     json_unsigned(counts->waiting), "waitSeconds", (double)counts->waited_ms / MS_PER_SECOND, "reruns",
                     json_unsigned(counts->reruns), "timeouts", json_unsigned(counts->timeouts));
}

static json_t *exits_to_json(const Record *record) {
    json_t *object = json_object();
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        json_object_set_new(object, reason_name(reason), json_unsigned(record->exits[reason]));
    return object;
}

/* What Tika can do today, and could not with the other plan. */
static Strings list_costs(const Plan *today, const Plan *other) {
    Strings costs = {0};
    if (payload_largest_result_bytes(other) < payload_largest_result_bytes(today))
        strings_add(&costs, "the largest result falls from %s to %s",
                    label_mib(payload_largest_result_bytes(today)).text,
                    label_mib(payload_largest_result_bytes(other)).text);
    if (other->fork_ceiling_bytes < today->fork_ceiling_bytes)
        strings_add(&costs, "the heap for a large document falls from %s to %s",
                    label_mib(today->fork_ceiling_bytes).text, label_mib(other->fork_ceiling_bytes).text);
    if (shape_clients(other->shape) < shape_clients(today->shape))
        strings_add(&costs, "the documents parsed at once fall from %s to %s",
                    label_number(shape_clients(today->shape)).text, label_number(shape_clients(other->shape)).text);
    return costs;
}

static json_t *recommendation_to_json(const Snapshot *snapshot, const Record *record) {
    const Request *request = &snapshot->request;
    Load served = record->served;
    served.forks = record->load.forks;
    served.held_back_limit_bytes = record->load.held_back_limit_bytes;
    uint64_t bytes = recommend_limit_bytes(request, &served);
    if (!bytes)
        return json_null();
    bool has_run_out = record->load.failed_limit_bytes > 0;
    uint64_t for_failed_bytes = has_run_out ? recommend_limit_bytes(request, &record->load) : 0;
    Request followed = request_with_memory(*request, bytes);
    Plan plan = plan_make(&followed);
    AUTO(strings_free) Strings costs = list_costs(&snapshot->plan, &plan);
    AUTO(strings_free) Strings settings = fix_memory_settings(request->platform, bytes);
    return json_pack("{so sb so* sb so so}", "bytes", json_unsigned(bytes), "lowerBound", has_run_out, "forFailedBytes",
                     for_failed_bytes > bytes ? json_unsigned(for_failed_bytes) : NULL, "tooEarly",
                     record->watched_ms < ENOUGH_WATCHING_MS, "settings", strings_to_json(&settings), "costs",
                     strings_to_json(&costs));
}

/* Anyone may read the status, and the user's JVM arguments may hold credentials. */
static json_t *public_plan(const Snapshot *snapshot) {
    json_t *plan =
        sizes_to_json(&snapshot->plan, &snapshot->request.limits, &(Findings){0}, &(Strings){0}, &(Strings){0});
    json_object_del(plan, "forkedJvmArgs");
    json_object_del(plan, "parentJvmArgs");
    json_object_del(plan, "findings");
    return plan;
}

void status_complete(json_t *status, const Snapshot *snapshot, const Record *record) {
    const uint64_t *kills = record->kills;
    json_object_set_new(status, "elastic", json_boolean(snapshot->plan.elastic));
    json_object_set_new(status, "plan", public_plan(snapshot));
    record_to_json(record, status);
    json_object_set_new(status, "exits", exits_to_json(record));
    json_object_set_new(status, "guardKills",
                        json_pack("{so so so}", "fork", json_unsigned(kills[ROLE_FORK]), "child",
                                  json_unsigned(kills[ROLE_CHILD]), "orphan", json_unsigned(kills[ROLE_ORPHAN])));
    json_object_set_new(status, "asyncLost", json_unsigned(record->lost_async));
    json_object_set_new(status, "findings", findings_to_json(&snapshot->findings));
    json_object_set_new(status, "recommendation", recommendation_to_json(snapshot, record));
}

json_t *status_load(const char *directory) {
    AUTO(directory_close) Directory opened = directory_open(directory);
    AUTO(text_free) Text content = {0};
    if (!directory_has(&opened, SEEN_NAME, S_IFREG) ||
        file_read_at(opened.fd, SEEN_NAME, MAX_STORED_BYTES, &content) < 0)
        return NULL;
    json_auto_t *status = json_loads(content.data, 0, NULL);
    if (!record_from_json(status).load.used_bytes)
        return NULL;
    json_object_set_new(status, "running", json_false());
    json_object_set_new(status, "guarding", json_false());
    return json_incref(status);
}

json_t *status_of_plan(const char *directory) {
    AUTO(directory_close) Directory opened = directory_open(directory);
    AUTO(text_free) Text content = {0};
    struct stat file = {0};
    directory_read(&opened, PLAN_NAME, &content, &file);
    json_auto_t *plan = json_loads(text_str(&content), 0, NULL);
    return json_pack("{si sb so sO sO}", "schema", 1, "running", false, "time", json_integer(file.st_mtime), "plan",
                     plan, "findings", json_object_get(plan, "findings"));
}

bool status_is_serious(const json_t *status) {
    const json_t *findings = json_object_get(status, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!str_equal(json_string_at(json_array_get(findings, i), "level"), level_name(LEVEL_NOTICE)))
            return true;
    return json_object_get(status, "unhealthy") != NULL;
}
