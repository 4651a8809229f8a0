#include "sizer/status.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "output/names.h"
#include "output/plan_json.h"
#include "plan/remedy.h"

enum { SCHEMA = 1 };

/* Most loads come round in a day. */
#define ENOUGH_WATCHING_MS (MS_PER_SECOND * 24 * 3600)

/* Several times what the most forks and every finding take. */
#define MAX_STORED_BYTES (256 * KIB)

static json_t *process_to_json(const char *role, const Weight *weight) {
    return json_pack("{ss si so so so}", "role", role, "pid", weight->pid, "bytes", json_unsigned(weight->bytes),
                     "childrenBytes", json_unsigned(weight->children_bytes), "peakBytes",
                     json_unsigned(weight->peak_bytes));
}

static json_t *processes_to_json(const Observer *observer) {
    json_t *array = json_array();
    if (observer->parent.pid)
        json_array_append_new(array, process_to_json("parent", &observer->parent));
    for (uint64_t slot = 0; slot < MAX_OBSERVED_FORKS; slot++) {
        for (const Fork *fork = observer->forks; fork < observer->forks + observer->fork_count; fork++) {
            if (fork->gone_ms || fork->slot != slot)
                continue;
            json_t *object = process_to_json("fork", &fork->weight);
            json_object_set_new(object, "slot", json_unsigned(slot));
            json_object_set_new(object, "state", json_string(fork->busy ? "busy" : "idle"));
            json_array_append_new(array, object);
        }
    }
    return array;
}

static json_t *exits_to_json(const Observer *observer) {
    json_t *object = json_object();
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        json_object_set_new(object, reason_name(reason), json_unsigned(observer->exits[reason]));
    return object;
}

static json_t *recommendation_to_json(const Request *request, const Record *record) {
    uint64_t bytes = recommend_limit_bytes(request, &record->load);
    if (!bytes)
        return json_null();
    AUTO(strings_free) Strings settings = remedy_memory_settings(request->platform, bytes);
    return json_pack("{so sb sb so}", "bytes", json_unsigned(bytes), "lowerBound", record->load.failed_limit_bytes > 0,
                     "tooEarly", record->watched_ms < ENOUGH_WATCHING_MS, "settings", strings_to_json(&settings));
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

json_t *status_to_json(const Snapshot *snapshot, const Observer *observer, const Owner *owner) {
    json_t *status =
        json_pack("{si sb so sb sb so so so}", "schema", SCHEMA, "running", true, "time",
                  json_unsigned(clock_ms(CLOCK_REALTIME) / MS_PER_SECOND), "guarding", owner_is_guarding(owner),
                  "elastic", owner->elastic, "plan", public_plan(snapshot), "usedBytes",
                  json_unsigned(observer->used_bytes), "processes", processes_to_json(observer));
    record_to_json(&observer->record, status);
    json_object_set_new(status, "exits", exits_to_json(observer));
    json_object_set_new(status, "guardKills",
                        json_pack("{so so so}", "fork", json_unsigned(observer->kills[PART_FORK]), "child",
                                  json_unsigned(observer->kills[PART_CHILD]), "orphan",
                                  json_unsigned(observer->kills[PART_ORPHAN])));
    json_object_set_new(status, "findings", findings_to_json(&snapshot->findings));
    json_object_set_new(status, "recommendation", recommendation_to_json(&snapshot->request, &observer->record));
    return status;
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
