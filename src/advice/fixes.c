#include "advice/fixes.h"

#include "base/cleanup.h"
#include "base/quantity.h"
#include "plan/constants.h"
#include "plan/inverse.h"
#include "plan/plan.h"

#define OR "; or "

char *fix_set_limit(const Request *request, Resource resource, uint64_t amount) {
    bool cpu = resource == CPU;
    Label number = cpu ? label_cpus(amount) : label_number(divide_up(amount, MIB));
    AUTO_FREE char *kubernetes = str_format("resources.limits.%s to %s", resource_name(resource),
                                            cpu ? number.text : label_quantity(amount).text);
    AUTO_FREE char *docker =
        str_format(cpu ? "cpus: %s in Compose, docker run --cpus=%s" : "mem_limit: %sm in Compose, docker run -m %sm",
                   number.text, number.text);
    AUTO_FREE char *systemd = str_format(cpu ? "CPUQuota=%s%%" : "MemoryMax=%sM",
                                         cpu ? label_number(divide_up(amount, 10)).text : number.text);
    Text text = {0};
    if (request->platform == PLATFORM_UNKNOWN)
        text_add(&text, "set %s (%s, %s under systemd)", kubernetes, docker, systemd);
    else if (request->platform == PLATFORM_DOCKER)
        text_add(&text, "set the %s limit (%s)", cpu ? "CPU" : "memory", docker);
    else
        text_add(&text, "set %s", request->platform == PLATFORM_SYSTEMD ? systemd : kubernetes);
    const Bound *bound = &request->limits.of[resource].usable;
    if (request->platform != PLATFORM_UNKNOWN && bound->source == SOURCE_STATED)
        text_add(&text, ", and %s to match", bound->origin);
    return text.data;
}

Strings fix_memory_settings(Platform platform, uint64_t bytes) {
    Strings lines = {0};
    Label quantity = label_quantity(bytes);
    Label mib = label_number(divide_up(bytes, MIB));
    if (platform == PLATFORM_UNKNOWN || platform == PLATFORM_KUBERNETES)
        strings_add(&lines, "resources: {requests: {memory: %s}, limits: {memory: %s}}", quantity.text, quantity.text);
    if (platform == PLATFORM_UNKNOWN || platform == PLATFORM_DOCKER)
        strings_add(&lines, "mem_limit: %sm", mib.text);
    if (platform == PLATFORM_UNKNOWN || platform == PLATFORM_SYSTEMD)
        strings_add(&lines, "MemoryMax=%sM", mib.text);
    return lines;
}

static const char *separator(const Text *ways) {
    return ways->length ? OR : "";
}

static void offer_smaller_parent(Request trial, const Plan *plan, Troubles tolerated, Text *ways) {
    uint64_t *bytes = &trial.policy.parent_heap_bytes;
    *bytes = round_down(min_u64(plan->shape.parent_heap_bytes, MAX_HEAP_BYTES), PARENT_HEAP_STEP_BYTES);
    while (*bytes >= PARENT_HEAP_MIN_BYTES && !request_works(&trial, tolerated))
        *bytes -= PARENT_HEAP_STEP_BYTES;
    if (*bytes >= PARENT_HEAP_MIN_BYTES)
        text_add(ways, "%spass --parent-heap %s", separator(ways), label_quantity(*bytes).text);
}

static void offer_fewer_clients(Request trial, const Plan *plan, Troubles tolerated, Text *ways) {
    uint64_t *count = &trial.policy.num_clients;
    *count = plan->shape.num_clients - 1;
    while (*count > 0 && !request_works(&trial, tolerated))
        --*count;
    if (*count > 0)
        text_add(ways, "%spass --num-clients %s", separator(ways), label_number(*count).text);
}

static void add_config_heap(Text *text, uint64_t heap_bytes) {
    text_add(text, "put -Xmx%s last in the config's forkedJvmArgs", label_jvm_size(heap_bytes).text);
}

static void offer_smaller_heap(Request trial, const Plan *plan, Troubles tolerated, Text *ways) {
    uint64_t *bytes = &trial.workload.fork.heap_bytes;
    if (!heap_is_users(&trial))
        return;
    *bytes = round_down(min_u64(plan->fork_ceiling_bytes, plan->memory_bytes), 32 * MIB);
    while (*bytes >= HEAP_FLOOR_BYTES && !request_works(&trial, tolerated))
        *bytes = round_down(*bytes - *bytes / 64 - 1, 32 * MIB);
    if (*bytes < max_u64(HEAP_FLOOR_BYTES, trial.workload.fork_floor_bytes))
        return;
    text_add(ways, "%s", separator(ways));
    add_config_heap(ways, *bytes);
}

static void offer_guard(Request trial, Troubles tolerated, Text *ways) {
    trial.policy.guard = true;
    if (trial.guard_possible && request_works(&trial, tolerated))
        text_add(ways, "%spass --guard", separator(ways));
}

static void offer_larger_limit(const Request *request, const Plan *plan, Troubles tolerated, Text *ways) {
    uint64_t limit_bytes = smallest_working_limit_bytes(request, plan->memory_bytes, tolerated);
    AUTO_FREE char *setting = limit_bytes ? fix_set_limit(request, MEMORY, limit_bytes) : NULL;
    if (setting)
        text_add(ways, "%s%s", separator(ways), setting);
}

/* For a heap that no limit mends: the user's own, or one that --max-heap holds down. Changes the request. */
static void replace_heap(Request *trial, const Plan *plan, Text *text) {
    uint64_t sharers = plan->sized.mode == MODE_SHARED ? plan->sized.num_clients : 1;
    if (heap_is_users(trial)) {
        trial->workload.fork.heap_bytes = max_u64(sharers * SMALL_HEAP_BYTES, trial->workload.fork_floor_bytes);
        add_config_heap(text, trial->workload.fork.heap_bytes);
    } else {
        trial->policy.max_heap_bytes = divide_up(sharers * least_heap_bytes(trial), MIB) * MIB;
        text_add(text, "pass --max-heap %s", label_quantity(trial->policy.max_heap_bytes).text);
    }
}

char *fix_memory(const Request *request) {
    Plan plan = plan_make(request);
    Troubles tolerated = troubles_of_plan(request, &plan) & ~(Troubles)TROUBLES_OF_MEMORY;
    Text ways = {0};
    offer_smaller_parent(*request, &plan, tolerated, &ways);
    offer_guard(*request, tolerated, &ways);
    offer_fewer_clients(*request, &plan, tolerated, &ways);
    offer_smaller_heap(*request, &plan, tolerated, &ways);
    offer_larger_limit(request, &plan, tolerated, &ways);
    if (ways.length)
        return ways.data;

    Request trial = *request;
    replace_heap(&trial, &plan, &ways);
    if (request_works(&trial, tolerated))
        return ways.data;
    trial.policy.num_clients = plan.shape.num_clients;
    text_add(&ways, ", and pass --num-clients %s", label_number(plan.shape.num_clients).text);
    AUTO(text_free) Text limit = {0};
    if (!request_works(&trial, tolerated))
        offer_larger_limit(&trial, &plan, tolerated | TROUBLE_CORES, &limit);
    if (limit.length)
        text_add(&ways, ", and %s", limit.data);
    return ways.data;
}

char *fix_cores(const Request *request) {
    Plan plan = plan_make(request);
    Troubles tolerated = troubles_of_plan(request, &plan) & ~(Troubles)TROUBLE_CORES;
    Text ways = {0};
    offer_fewer_clients(*request, &plan, tolerated, &ways);

    Request trial = *request;
    uint64_t millicores = max_u64(cores_wanted(plan.sized), plan.cores) * MILLICORES_PER_CORE;
    AUTO_FREE char *setting = fix_set_limit(request, CPU, millicores);
    trial.limits.of[CPU] = limit_stated(millicores, "");
    text_add(&ways, "%s%s", separator(&ways), setting);
    if (!request_works(&trial, tolerated)) /* more cores would bring more clients */
        text_add(&ways, ", and pass --num-clients %s", label_number(plan.shape.num_clients).text);
    return ways.data;
}

char *fix_unaided(const Request *request) {
    static const char START[] = "put tika-sizer in front of the command that starts Tika";
    Request guarded = *request;
    guarded.policy.guard = true;
    if (!(troubles_of(&guarded) & TROUBLES_OF_MEMORY))
        return str_format("%s", START);
    AUTO_FREE char *more = fix_memory(&guarded);
    return str_format("%s, and: %s", START, more);
}
