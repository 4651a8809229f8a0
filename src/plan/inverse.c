#include "plan/inverse.h"

#include "plan/constants.h"

typedef struct {
    Request request;
    uint64_t num_clients;
    uint64_t client_heap_bytes;
} Wish;

static bool granted(Wish *wish, uint64_t memory_mib) {
    wish->request.limits.of[MEMORY] = limit_stated(memory_mib * MIB, "");
    Plan plan = plan_make(&wish->request);
    return plan.fits && budget_heaps_keep_share(&plan.budget) && plan.shape.num_clients >= wish->num_clients &&
           plan_client_heap_bytes(&plan) >= wish->client_heap_bytes;
}

uint64_t smallest_memory_bytes(const Request *request, uint64_t num_clients, uint64_t client_heap_bytes) {
    Wish wish = {*request, num_clients, client_heap_bytes};
    uint64_t low_mib = 1;
    uint64_t high_mib = MAX_BYTES / MIB;
    if (!granted(&wish, high_mib))
        return 0;
    while (low_mib < high_mib) {
        uint64_t middle_mib = (low_mib + high_mib) / 2;
        if (granted(&wish, middle_mib))
            high_mib = middle_mib;
        else
            low_mib = middle_mib + 1;
    }
    /* The forks' heap dips where the parent's steps up, so the step before may hold a smaller answer. */
    uint64_t step_mib = PARENT_HEAP_STEP_BYTES * PARENT_HEAP_LIMIT_DIVISOR / MIB;
    for (uint64_t mib = max_u64(high_mib, step_mib + 1) - step_mib; mib < high_mib; mib++)
        if (granted(&wish, mib))
            return mib * MIB;
    return high_mib * MIB;
}

bool suggest_limits(Request *request, uint64_t num_clients, uint64_t client_heap_bytes) {
    Request trial = *request;
    bool watchdog = trial.workload.mode == MODE_WATCHDOG;
    uint64_t clients = trial.workload.pools * num_clients;
    /* Tika 3 has no pool, so no limit decides its count, and no parent that needs cores. */
    uint64_t cores = plan_cores_needed(&trial, num_clients) - (watchdog ? PARENT_CORES : 0);
    trial.policy.num_clients = watchdog ? num_clients : 0;
    trial.limits = (Limits){.of[CPU] = limit_stated(cores * MILLICORES_PER_CORE, "suggested")};
    if (client_heap_bytes < plan_min_heap_bytes(&trial.policy, clients))
        trial.policy.min_heap_bytes = client_heap_bytes;

    uint64_t memory_bytes = smallest_memory_bytes(&trial, num_clients, client_heap_bytes);
    if (!memory_bytes)
        return false;
    trial.limits.of[MEMORY] = limit_stated(memory_bytes, "suggested");
    *request = trial;
    return true;
}
