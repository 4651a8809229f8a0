#include "plan/inverse.h"

#include "plan/budget.h"
#include "plan/constants.h"
#include "plan/elastic.h"
#include "plan/plan.h"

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
    return MODES[shape.mode].has_pool && clients > 1 ? clients * MIN_FORK_CORES + PARENT_CORES : 0;
}

Troubles troubles_of_plan(const Request *request, const Plan *plan) {
    bool elastic = plan->elastic;
    /* Elastic heaps need not all fit at once, so what counts is ordinary use, and what one document can take. */
    bool fits = plan->fits || (elastic && elastic_ordinary_bytes(&request->policy, plan->sized) <= plan->trip_bytes);
    /* An elastic plan keeps unaided Tika's count in each pool on purpose. */
    bool count_is_tikas = elastic && plan->bound_by != BOUND_BY_USER && plan->shape.num_clients > 1;

    Troubles troubles = fits ? 0 : TROUBLE_NO_FIT;
    if (!elastic && !budget_heaps_keep_share(&plan->budget))
        troubles |= TROUBLE_OVERCOMMIT;
    if ((fits || (heap_is_users(request) && !elastic)) && plan_client_ceiling_bytes(plan) < least_heap_bytes(request))
        troubles |= TROUBLE_SMALL_HEAP;
    if (!count_is_tikas && cores_wanted(plan->sized) > plan->cores)
        troubles |= TROUBLE_CORES;
    return troubles;
}

Request request_with_memory(Request request, uint64_t memory_bytes) {
    request.limits.of[MEMORY] = limit_stated(memory_bytes, "");
    return request;
}

Troubles troubles_of(const Request *request) {
    Plan plan = plan_make(request);
    return troubles_of_plan(request, &plan);
}

Troubles troubles_beyond_memory(const Request *request) {
    Request roomy = request_with_memory(*request, MAX_BYTES);
    return troubles_of(&roomy) | TROUBLE_CORES;
}

bool request_works(const Request *trial, Troubles tolerated) {
    return !(troubles_of(trial) & ~tolerated);
}

Troubles troubles_beside_charges(const Request *without) {
    return troubles_of(without) & troubles_beyond_memory(without);
}

void request_drop_charges(Request *request, bool ocr_is_inferred) {
    Request without = *request;
    without.unbudgeted.fork_off_heap_bytes = request->policy.fork_off_heap_bytes;
    without.unbudgeted.parent_off_heap_bytes = request->policy.parent_off_heap_bytes;
    without.policy.fork_off_heap_bytes = 0;
    without.policy.parent_off_heap_bytes = 0;
    bool has_off_heap = request->policy.fork_off_heap_bytes || request->policy.parent_off_heap_bytes;
    if (has_off_heap && !request_works(request, troubles_beside_charges(&without)))
        *request = without;

    without = *request;
    without.unbudgeted.ocr_bytes = request->policy.external_bytes;
    without.policy.external_bytes = 0;
    if (ocr_is_inferred && !request_works(request, troubles_beside_charges(&without)))
        *request = without;
}

static bool limit_works(Request trial, uint64_t memory_mib, Troubles tolerated) {
    trial.limits.of[MEMORY] = limit_stated(memory_mib * MIB, "");
    return request_works(&trial, tolerated);
}

/* More memory can bring more forks, and so the same trouble again. The search therefore climbs before it halves. */
uint64_t smallest_working_limit_bytes(const Request *request, uint64_t least_bytes, Troubles tolerated) {
    uint64_t low_mib = max_u64(least_bytes / MIB, 1);
    uint64_t high_mib = low_mib;
    while (!limit_works(*request, high_mib, tolerated)) {
        low_mib = high_mib + 1;
        high_mib += high_mib / 16 + 1;
        if (high_mib > MAX_BYTES / MIB)
            return 0;
    }
    while (low_mib < high_mib) {
        uint64_t middle_mib = (low_mib + high_mib) / 2;
        if (limit_works(*request, middle_mib, tolerated))
            high_mib = middle_mib;
        else
            low_mib = middle_mib + 1;
    }
    return high_mib * MIB;
}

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
    wish.request.policy.shared_server = false; /* each is to have a heap of its own */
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
    const ModeFacts *mode = &MODES[trial.workload.mode];
    uint64_t clients = trial.workload.pools * num_clients;
    uint64_t cores = plan_cores_needed(&trial, num_clients) - (mode->parent_relays ? 0 : PARENT_CORES);
    trial.policy.num_clients = mode->has_pool ? 0 : num_clients; /* without a pool, no limit decides the count */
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

/* No JVM of Tika's that has parsed was measured to hold less beyond its heap. */
#define LEAST_OVERHEAD_BYTES (96 * MIB)

#define LEAST_STEP_BYTES (64 * MIB)
#define MOST_STEPS 64

/* To a number that people would choose: a multiple of 64 MiB up to 4 GiB, of 128 MiB up to 8 GiB, and so on. */
static uint64_t round_up_to_step(uint64_t bytes) {
    uint64_t step_bytes = LEAST_STEP_BYTES;
    while (bytes > step_bytes * MOST_STEPS)
        step_bytes *= 2;
    return divide_up(bytes, step_bytes) * step_bytes;
}

uint64_t recommend_heap_within(uint64_t jvm_bytes, uint64_t ceiling_bytes) {
    return min_u64(jvm_bytes - min_u64(LEAST_OVERHEAD_BYTES, jvm_bytes), ceiling_bytes ?: UNLIMITED);
}

/* Only the guard's collector settings make a heap follow what is alive in it. Any other fills whatever it is given, so
 * room to spare on top of that would raise the limit for ever. */
static uint64_t with_room_to_spare(const Request *request, const Load *load) {
    bool lean = request->policy.guard && !request->workload.fork.tunes_collector;
    uint64_t garbage_bytes = lean ? 0 : load->parent_heap_bytes + load->forks * load->fork_heap_bytes;
    uint64_t spare_bytes = (load->used_bytes - min_u64(garbage_bytes, load->used_bytes)) / 4;
    return load->used_bytes + spare_bytes;
}

/* Nobody knows what a document that failed needed. Half as much again is never more than half above that. */
static uint64_t least_limit_bytes(const Request *request, const Load *load) {
    const Limit *limit = &request->limits.of[MEMORY];
    uint64_t untried_bytes = !load->has_worked && limit->state == LIMIT_SET ? limit->usable.amount : 0;
    uint64_t needed_bytes = max_u64(with_room_to_spare(request, load), load->failed_limit_bytes * 3 / 2);
    return max_u64(needed_bytes, max_u64(load->held_back_limit_bytes, untried_bytes));
}

/* The user's settings may put a count or a heap out of the reach of any limit. */
static Load within_reach(const Request *request, Load load) {
    Request roomy = request_with_memory(*request, MAX_BYTES);
    Plan most = plan_make(&roomy);
    load.forks = min_u64(load.forks, most.forks);
    load.fork_heap_bytes = min_u64(load.fork_heap_bytes, most.fork_ceiling_bytes);
    load.parent_heap_bytes = min_u64(load.parent_heap_bytes, most.parent_ceiling_bytes);
    return load;
}

uint64_t recommend_limit_bytes(const Request *request, const Load *load) {
    Load wanted = within_reach(request, *load);
    Troubles tolerated = troubles_beyond_memory(request);
    uint64_t bytes = round_up_to_step(least_limit_bytes(request, load));
    /* A ceiling drops where the limit brings one more fork, so the search cannot halve. */
    for (; load->forks && bytes <= MAX_BYTES; bytes = round_up_to_step(bytes + 1)) {
        Request trial = request_with_memory(*request, bytes);
        Plan plan = plan_make(&trial);
        if (plan.forks >= wanted.forks && plan.fork_ceiling_bytes >= wanted.fork_heap_bytes &&
            plan.parent_ceiling_bytes >= wanted.parent_heap_bytes && !(troubles_of_plan(&trial, &plan) & ~tolerated))
            return bytes;
    }
    return 0;
}
