#include "advice/plan_json.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "files/render.h"
#include "plan/budget.h"
#include "plan/payload.h"

enum { SCHEMA = 1 };

static json_t *with_limit(json_t *object, const Limit *limit) {
    AUTO_FREE char *origin = str_printable(limit->usable.origin);
    json_object_set_new(object, "limit", json_string(limit_state_name(limit->state)));
    json_object_set_new(object, "source", json_string(source_name(limit->usable.source)));
    json_object_set_new(object, "origin", json_string(origin));
    return object;
}

json_t *findings_to_json(const Findings *findings) {
    json_t *array = json_array();
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (findings_have(findings, code))
            json_array_append_new(array, json_pack("{ss ss ss ss}", "code", finding_name(code), "level",
                                                   level_name(findings->of[code].level), "message",
                                                   findings->of[code].message, "fix", findings->of[code].fix));
    return array;
}

json_t *sizes_to_json(const Plan *plan, const Limits *limits, const Findings *findings, const Strings *fork_args,
                      const Strings *parent_args) {
    static const char *const BOUNDS[] = {
        [BOUND_BY_CPU] = "cpu", [BOUND_BY_MEMORY] = "memory", [BOUND_BY_USER] = "user"};
    json_t *cpu =
        json_pack("{so so}", "millicores", json_unsigned(plan->millicores), "cores", json_unsigned(plan->cores));
    json_t *memory = json_pack("{so}", "bytes", json_unsigned(plan->memory_bytes));
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"schema", json_integer(SCHEMA)},
        {"cpu", with_limit(cpu, &limits->of[CPU])},
        {"memory", with_limit(memory, &limits->of[MEMORY])},
        {"mode", json_string(MODES[plan->shape.mode].name)},
        {"numClients", json_unsigned(plan->shape.num_clients)},
        {"numClientsBoundBy", json_string(BOUNDS[plan->bound_by])},
        {"pools", json_unsigned(plan->shape.pools)},
        {"forks", json_unsigned(plan->forks)},
        {"perFork",
         json_pack("{so so so so}", "activeProcessorCount", json_unsigned(plan->fork_cpus), "heapBytes",
                   json_unsigned(plan->fork_heap_bytes), "ceilingBytes", json_unsigned(plan->fork_ceiling_bytes),
                   "overheadBytes", json_unsigned(budget_fork_overhead_bytes(&plan->budget, plan->fork_heap_bytes)))},
        {"parent", json_pack("{so so so}", "heapBytes", json_unsigned(plan->shape.parent_heap_bytes), "ceilingBytes",
                             json_unsigned(plan->parent_ceiling_bytes), "overheadBytes",
                             json_unsigned(plan->budget.parent_overhead_bytes))},
        {"externalBytes", json_unsigned(plan->budget.external_bytes)},
        {"reserveBytes", json_unsigned(plan->budget.reserve_bytes)},
        {"totalBytes", json_unsigned(plan->budget.total_bytes)},
        {"fits", json_boolean(plan->fits)},
        {"forkedJvmArgs", strings_to_json(fork_args)},
        {"parentJvmArgs", strings_to_json(parent_args)},
        {"findings", findings_to_json(findings)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    if (plan->max_payload_bytes)
        json_object_set_new(object, "largestResultBytes", json_unsigned(payload_largest_result_bytes(plan)));
    if (plan->trip_bytes)
        json_object_set_new(object, "guard", json_pack("{so}", "tripBytes", json_unsigned(plan->trip_bytes)));
    return object;
}

json_t *plan_to_json(const Snapshot *snapshot, const TikaConfig *config, const char *output_dir) {
    Rendering rendering = {.plan = &snapshot->plan, .config = config, .directory = output_dir};
    AUTO(strings_free) Strings fork_args = forked_jvm_args(&rendering);
    AUTO(strings_free) Strings parent_args = parent_jvm_args(&rendering);
    return sizes_to_json(&snapshot->plan, &snapshot->request.limits, &snapshot->findings, &fork_args, &parent_args);
}
