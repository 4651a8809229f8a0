#include "plan/review.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "base/text.h"
#include "plan/constants.h"
#include "plan/elastic.h"
#include "plan/inverse.h"

static const char USE_THE_SIZER[] = "start Tika afresh from the sizer's files, or lower -Xmx or numClients";

/* Adds "cpu 4" or "memory 8192 MiB" to a list, if there is an amount. */
static void list_amount(Text *list, Resource resource, uint64_t amount) {
    if (amount)
        text_add(list, "%s%s %s", list->length ? " and " : "", resource_name(resource),
                 (resource == CPU ? label_cpus(amount) : label_mib(amount)).text);
}

static void review_limits(const Limits *limits, const Plan *plan, Findings *findings) {
    const Limit *cpu = &limits->of[CPU];
    const Limit *memory = &limits->of[MEMORY];
    if (cpu->state == LIMIT_NONE)
        RAISE(findings, FINDING_NO_CPU_LIMIT, label_cpus(cpu->usable.amount).text, label_cpus(plan->millicores).text);
    if (memory->state == LIMIT_NONE)
        RAISE(findings, FINDING_NO_MEMORY_LIMIT, label_mib(memory->usable.amount).text,
              label_mib(plan->memory_bytes).text, label_quantity(round_down(plan->memory_bytes, MIB)).text);

    AUTO(text_free) Text unconfirmed = {0};
    AUTO(text_free) Text names = {0};
    AUTO(text_free) Text pending = {0};
    AUTO(text_free) Text shared = {0};
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const Limit *limit = &limits->of[resource];
        if (limit->state == LIMIT_UNCONFIRMED) {
            list_amount(&unconfirmed, resource, limit->reported);
            text_add(&names, "%s%s", names.length ? "," : "", resource_name(resource));
        }
        list_amount(&pending, resource, limit->pending);
        list_amount(&shared, resource, limit->shared ? limit->usable.amount : 0);
    }
    if (unconfirmed.length)
        RAISE(findings, FINDING_LIMIT_UNCONFIRMED, unconfirmed.data, names.data);
    if (pending.length)
        RAISE(findings, FINDING_RESIZE_PENDING, pending.data);
    if (shared.length)
        RAISE(findings, FINDING_SHARED_LIMIT, shared.data);
}

Label describe_memory_limit(const Limits *limits) {
    Label label;
    snprintf(label.text, sizeof label.text,
             limits->of[MEMORY].state == LIMIT_SET ? "the limit is %.16s" : "with no limit the plan is for %.16s",
             label_mib(plan_memory_bytes(limits)).text);
    return label;
}

void review_cores(const Plan *plan, Shape shape, const char *remedy, Findings *findings) {
    uint64_t clients = shape_clients(shape);
    uint64_t needed = clients * MIN_FORK_CORES + PARENT_CORES;
    if (shape.mode != MODE_WATCHDOG && clients > 1 && needed > plan->cores)
        RAISE(findings, FINDING_OVER_PROVISIONED, label_number(clients).text, label_number(needed).text,
              label_number(plan->cores).text, remedy);
}

static void review_one_core(const Limit *cpu, const Plan *plan, Findings *findings) {
    bool limited = cpu->state == LIMIT_SET && cpu->usable.source != SOURCE_MACHINE;
    AUTO_FREE char *cause =
        str_format(limited ? "a CPU limit of %s" : "%s usable CPU", label_cpus(plan->millicores).text);
    if (plan->cores < MIN_FORK_CORES)
        RAISE(findings, FINDING_TOO_FEW_CORES, cause,
              limited ? "set resources.limits.cpu to 2 or more" : "run Tika where it can use 2 or more CPUs");
}

static void review_parent(const Request *request, const Plan *plan, Findings *findings) {
    uint64_t payload_bytes = request->workload.max_payload_bytes ?: DEFAULT_PAYLOAD_BYTES;
    uint64_t holds_bytes = round_down(plan->parent_ceiling_bytes / PARENT_HEAP_PER_PAYLOAD, MIB);
    uint64_t needed_bytes = payload_bytes * PARENT_HEAP_PER_PAYLOAD;
    if (plan->shape.mode != MODE_WATCHDOG && plan->parent_ceiling_bytes < needed_bytes)
        RAISE(findings, FINDING_SMALL_PARENT_HEAP, label_mib(plan->parent_ceiling_bytes).text,
              label_mib(holds_bytes).text, label_mib(payload_bytes).text, label_number(holds_bytes).text,
              label_quantity(needed_bytes).text);
}

static void review_budget(const Plan *plan, uint64_t needed_bytes, const char *fix, Findings *findings) {
    uint64_t heaps_bytes = plan->budget.heaps_bytes;
    if (!plan->fits)
        RAISE(findings, FINDING_DOES_NOT_FIT, label_mib(needed_bytes).text, label_mib(plan->memory_bytes).text, fix,
              "with every heap full", "one large document can get it killed");
    if (!budget_heaps_keep_share(&plan->budget))
        RAISE(findings, FINDING_HEAP_OVERCOMMIT, label_mib(heaps_bytes).text,
              label_number(divide_up(heaps_bytes / KIB * 100, plan->memory_bytes / KIB ?: 1)).text,
              label_mib(plan->memory_bytes).text, fix);
}

static void review_heap(const Plan *plan, uint64_t least_bytes, const char *fix, Findings *findings) {
    if (plan_client_ceiling_bytes(plan) < least_bytes)
        RAISE(findings, FINDING_SMALL_HEAP, label_mib(plan_client_ceiling_bytes(plan)).text,
              label_mib(least_bytes).text, least_bytes <= HEAP_FLOOR_BYTES ? "ordinary" : "large", fix);
}

static void review_surroundings(const Request *request, const Plan *plan, Findings *findings) {
    review_limits(&request->limits, plan, findings);
    review_one_core(&request->limits.of[CPU], plan, findings);
    /* An elastic plan keeps unaided Tika's count in each pool on purpose. */
    if (!policy_elastic(&request->policy) || plan->bound_by == BOUND_BY_USER || plan->shape.num_clients == 1)
        review_cores(plan, plan->shape,
                     plan->shape.num_clients > 1 ? "lower numClients" : "list only one pool's server.endpoints",
                     findings);
    review_parent(request, plan, findings);
}

static bool heap_is_users(const Request *request) {
    return request->workload.fork.heap_bytes || request->workload.fork.heap_ppm;
}

/* The smallest limit at which the plan's own count of clients has room with this heap each, or 0. */
static uint64_t limit_for(const Request *request, const Plan *plan, uint64_t client_heap_bytes) {
    Request same_count = *request;
    same_count.policy.num_clients = plan->shape.num_clients;
    return smallest_memory_bytes(&same_count, plan->shape.num_clients, client_heap_bytes);
}

/* A new string: raise the limit, where one would do, or else do the other thing, which may be NULL. */
static char *memory_fix(uint64_t limit_bytes, const char *alternative) {
    if (!limit_bytes)
        return str_format("%s", alternative ?: "ask for less in the sizing options");
    return str_format("set resources.limits.memory to %s or more%s%s", label_quantity(limit_bytes).text,
                      alternative ? ", or " : "", alternative ?: "");
}

static const char *way_to_need_less(const Request *request, const Plan *plan) {
    if (!heap_is_users(request))
        return plan->shape.num_clients > 1 ? "lower numClients" : NULL;
    return plan->shape.mode == MODE_WATCHDOG ? "lower the heap in the config"
                                             : "lower the heap in the config, or pass --override-config";
}

static void review_our_budget(const Request *request, const Plan *plan, Findings *findings) {
    if (plan->fits && budget_heaps_keep_share(&plan->budget))
        return;
    uint64_t limit_bytes = limit_for(request, plan, 0);
    AUTO_FREE char *fix = memory_fix(limit_bytes, way_to_need_less(request, plan));
    /* A heap that we had to cut below the floor understates the need. */
    review_budget(plan, heap_is_users(request) || !limit_bytes ? plan->budget.total_bytes : limit_bytes, fix, findings);
}

static void review_our_heap(const Request *request, const Plan *plan, Findings *findings) {
    uint64_t least_bytes = max_u64(request->policy.min_heap_bytes ?: SMALL_HEAP_BYTES, HEAP_FLOOR_BYTES);
    if (heap_is_users(request)) {
        review_heap(plan, HEAP_FLOOR_BYTES, "raise the heap in the config", findings);
    } else if (plan->fits && plan_client_heap_bytes(plan) < least_bytes) {
        uint64_t limit_bytes = limit_for(request, plan, least_bytes);
        AUTO_FREE char *fix =
            memory_fix(limit_bytes, limit_bytes ? way_to_need_less(request, plan) : "raise --max-heap");
        review_heap(plan, least_bytes, fix, findings);
    }
}

static bool ordinary_use_fits(const Request *request, const Plan *plan) {
    return plan->fits || elastic_ordinary_bytes(&request->policy, plan->shape) <= plan->trip_bytes;
}

/* The smallest limit above the plan's, in steps of a sixteenth, at which this count of clients works under the guard
 * and each can take `ceiling_bytes`. 0 when none would do. */
static uint64_t guarded_limit_for(const Request *request, const Plan *plan, uint64_t ceiling_bytes) {
    Request larger = *request;
    larger.policy.num_clients = plan->shape.num_clients;
    for (uint64_t bytes = plan->memory_bytes; bytes < MAX_BYTES;) {
        bytes = round_down(bytes + bytes / 16, 64 * MIB) + 64 * MIB;
        larger.limits.of[MEMORY] = limit_stated(bytes, "");
        Plan trial = plan_make(&larger);
        if (ordinary_use_fits(&larger, &trial) && plan_client_ceiling_bytes(&trial) >= ceiling_bytes)
            return bytes;
    }
    return 0;
}

/* Heaps need not all fit at once, so what counts is ordinary use, and what one document can take. */
static void review_elastic(const Request *request, const Plan *plan, Findings *findings) {
    uint64_t least_bytes = max_u64(request->policy.min_heap_bytes ?: SMALL_HEAP_BYTES, HEAP_FLOOR_BYTES);
    uint64_t limit_bytes = guarded_limit_for(request, plan, heap_is_users(request) ? 0 : least_bytes);
    const char *fewer = plan->shape.num_clients > 1 ? "lower numClients" : NULL;
    AUTO_FREE char *fix = memory_fix(limit_bytes, limit_bytes ? fewer : "raise --max-heap");
    if (!ordinary_use_fits(request, plan))
        RAISE(findings, FINDING_DOES_NOT_FIT, label_mib(elastic_ordinary_bytes(&request->policy, plan->shape)).text,
              label_mib(plan->trip_bytes).text, fix, "for ordinary documents", "the guard may end their forks");
    else if (heap_is_users(request))
        review_heap(plan, HEAP_FLOOR_BYTES, "raise the heap in the config", findings);
    else
        review_heap(plan, least_bytes, fix, findings);

    uint64_t request_bytes = request->limits.request_bytes;
    if (request_bytes && request_bytes < plan->memory_bytes && request->limits.of[MEMORY].state == LIMIT_SET)
        RAISE(findings, FINDING_REQUEST_BELOW_LIMIT, label_mib(request_bytes).text, label_mib(plan->memory_bytes).text,
              label_quantity(plan->memory_bytes).text);
}

void review_plan(const Request *request, const Plan *plan, Findings *findings) {
    review_surroundings(request, plan, findings);
    if (policy_elastic(&request->policy)) {
        review_elastic(request, plan, findings);
    } else {
        review_our_budget(request, plan, findings);
        review_our_heap(request, plan, findings);
    }
}

void review_unaided(const Request *request, const Plan *plan, Findings *findings) {
    Request unguarded = *request;
    unguarded.policy.guard = false;
    review_surroundings(&unguarded, plan, findings);
    review_budget(plan, plan->budget.total_bytes, USE_THE_SIZER, findings);
    review_heap(plan, HEAP_FLOOR_BYTES, "raise resources.limits.memory or -Xmx, or lower numClients", findings);
}

void review_guarded(const Request *request, const Plan *plan, Findings *findings) {
    Plan ours = *plan;
    ours.bound_by = BOUND_BY_CPU;
    review_plan(request, &ours, findings);
}
