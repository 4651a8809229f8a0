#include "plan/trouble.h"

#include "plan/constants.h"
#include "plan/elastic.h"

bool heap_is_users(const Request *request) {
    return request->workload.fork.heap_bytes || request->workload.fork.heap_ppm;
}

uint64_t least_heap_bytes(const Request *request) {
    if (heap_is_users(request))
        return HEAP_FLOOR_BYTES;
    return max_u64(request->policy.min_heap_bytes ?: SMALL_HEAP_BYTES, HEAP_FLOOR_BYTES);
}

uint64_t cores_wanted(Shape shape) {
    uint64_t clients = shape_clients(shape);
    return shape.mode != MODE_WATCHDOG && clients > 1 ? clients * MIN_FORK_CORES + PARENT_CORES : 0;
}

Troubles troubles_of_plan(const Request *request, const Plan *plan) {
    bool elastic = policy_elastic(&request->policy);
    /* Elastic heaps need not all fit at once, so what counts is ordinary use, and what one document can take. */
    bool fits = plan->fits || (elastic && elastic_ordinary_bytes(&request->policy, plan->shape) <= plan->trip_bytes);
    /* An elastic plan keeps unaided Tika's count in each pool on purpose. */
    bool count_is_tikas = elastic && plan->bound_by != BOUND_BY_USER && plan->shape.num_clients > 1;

    Troubles troubles = fits ? 0 : TROUBLE_NO_FIT;
    if (!elastic && !budget_heaps_keep_share(&plan->budget))
        troubles |= TROUBLE_OVERCOMMIT;
    if ((fits || (heap_is_users(request) && !elastic)) && plan_client_ceiling_bytes(plan) < least_heap_bytes(request))
        troubles |= TROUBLE_SMALL_HEAP;
    if (!count_is_tikas && cores_wanted(plan->shape) > plan->cores)
        troubles |= TROUBLE_CORES;
    return troubles;
}

Troubles troubles_of(const Request *request) {
    Plan plan = plan_make(request);
    return troubles_of_plan(request, &plan);
}

Troubles troubles_beyond_memory(const Request *request) {
    Request roomy = *request;
    roomy.limits.of[MEMORY] = limit_stated(MAX_BYTES, "");
    return troubles_of(&roomy) | TROUBLE_CORES;
}
