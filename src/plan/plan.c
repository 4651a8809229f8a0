#include "plan/plan.h"

#include "plan/budget.h"
#include "plan/constants.h"
#include "plan/elastic.h"
#include "plan/payload.h"

/* The one place that decides it. */
static bool is_elastic(const Request *request) {
    const Policy *policy = &request->policy;
    return policy->guard && !policy->fixed_heaps && !request->guard_blind && !request->workload.fork.shared_heap;
}

void plan_account(Plan *plan, const Policy *policy) {
    plan->forks = shape_forks(plan->shape);
    plan->sized = shape_to_size(policy, plan->shape);
    plan->budget = budget_new(plan->memory_bytes, policy, shape_clients(plan->sized));
    budget_add_parent(&plan->budget, plan->shape.mode, plan->shape.parent_heap_bytes);
    budget_add_forks(&plan->budget, plan->forks, plan->fork_heap_bytes);
    plan->fits = budget_fits(&plan->budget);
}

uint64_t plan_client_heap_bytes(const Plan *plan) {
    return plan->fork_heap_bytes / (plan->sized.mode == MODE_SHARED ? plan->sized.num_clients : 1);
}

uint64_t plan_client_ceiling_bytes(const Plan *plan) {
    return plan->fork_ceiling_bytes / (plan->sized.mode == MODE_SHARED ? plan->sized.num_clients : 1);
}

bool plan_stretches(const Plan *plan) {
    return plan->fork_ceiling_bytes > plan->fork_heap_bytes ||
           plan->parent_ceiling_bytes > plan->shape.parent_heap_bytes;
}

static uint64_t max_heap_bytes(const Policy *policy) {
    return round_down(policy->max_heap_bytes ?: max_u64(MAX_HEAP_BYTES, policy->min_heap_bytes), MIB);
}

uint64_t plan_min_heap_bytes(const Policy *policy, uint64_t clients) {
    uint64_t usual_bytes = clients <= FEW_CLIENTS ? MIN_HEAP_FEW_BYTES : MIN_HEAP_MANY_BYTES;
    return min_u64(max_u64(policy->min_heap_bytes ?: usual_bytes, HEAP_FLOOR_BYTES), max_heap_bytes(policy));
}

static uint64_t cores_per_client(const Request *request) {
    uint64_t users_slice = request->workload.mode == MODE_PER_CLIENT ? request->workload.fork.cpus : 0;
    return max_u64(request->policy.cpus_per_fork ?: MIN_FORK_CORES, users_slice);
}

uint64_t plan_cores_needed(const Request *request, uint64_t num_clients) {
    return request->workload.pools * num_clients * cores_per_client(request) + PARENT_CORES;
}

uint64_t plan_memory_bytes(const Request *request) {
    const Limit *memory = &request->limits.of[MEMORY];
    return memory->state == LIMIT_SET || request->policy.guard ? memory->usable.amount
                                                               : memory->usable.amount * UNLIMITED_MEMORY_PERCENT / 100;
}

/* A plan with only the amounts to plan for. */
static Plan plan_begin(const Request *request) {
    const Limits *limits = &request->limits;
    Plan plan = {.millicores = limits->of[CPU].usable.amount, .memory_bytes = plan_memory_bytes(request)};
    if (limits->of[CPU].state != LIMIT_SET)
        plan.millicores = min_u64(plan.millicores, max_u64(UNLIMITED_MILLICORES, limits->request_millicores));
    plan.cores = divide_up(plan.millicores, MILLICORES_PER_CORE);
    return plan;
}

static uint64_t users_heap_bytes(const Request *request) {
    return jvm_sizes_heap(&request->workload.fork, request->limits.of[MEMORY].usable.amount);
}

/* Whether a plan could give each fork this heap. */
typedef bool HeapTest(Plan plan, const Policy *policy, uint64_t fork_heap_bytes);

static bool just_fits(Plan plan, const Policy *policy, uint64_t fork_heap_bytes) {
    plan.fork_heap_bytes = fork_heap_bytes;
    plan_account(&plan, policy);
    return plan.fits;
}

static bool has_room(Plan plan, const Policy *policy, uint64_t fork_heap_bytes) {
    plan.fork_heap_bytes = fork_heap_bytes;
    plan_account(&plan, policy);
    return plan.fits && budget_heaps_keep_share(&plan.budget);
}

static uint64_t largest_heap_bytes(const Plan *plan, const Policy *policy, HeapTest *passes, uint64_t most_bytes) {
    uint64_t low_mib = 0;
    uint64_t high_mib = most_bytes / MIB;
    while (low_mib < high_mib) {
        uint64_t middle_mib = (low_mib + high_mib + 1) / 2;
        if (passes(*plan, policy, middle_mib * MIB))
            low_mib = middle_mib;
        else
            high_mib = middle_mib - 1;
    }
    return low_mib * MIB;
}

static uint64_t floor_heap_bytes(const Policy *policy) {
    return min_u64(HEAP_FLOOR_BYTES, max_heap_bytes(policy));
}

/* Returns false where the heap had to be raised above what there is room for. */
static bool set_fixed_heaps(const Request *request, Plan *plan) {
    const Policy *policy = &request->policy;
    plan->fork_heap_bytes =
        users_heap_bytes(request) ?: largest_heap_bytes(plan, policy, has_room, max_heap_bytes(policy));
    bool starved = !users_heap_bytes(request) && plan->fork_heap_bytes < floor_heap_bytes(policy);
    if (starved) {
        uint64_t most_bytes = round_down(plan->memory_bytes * TINY_LIMIT_HEAP_PERCENT / 100, MIB);
        plan->fork_heap_bytes = min_u64(floor_heap_bytes(policy), max_u64(most_bytes, SMALLEST_HEAP_BYTES));
    }
    plan->fork_ceiling_bytes = plan->fork_heap_bytes;
    plan->parent_ceiling_bytes = plan->shape.parent_heap_bytes;
    return !starved;
}

/* The user's heap is the ceiling, and as much of it is assured as there is room for. */
static void set_elastic_heaps(const Request *request, Plan *plan) {
    const Policy *policy = &request->policy;
    uint64_t most_bytes = users_heap_bytes(request) ?: max_heap_bytes(policy);
    uint64_t roomy_bytes = largest_heap_bytes(plan, policy, has_room, most_bytes);
    plan->fork_heap_bytes = max_u64(roomy_bytes, min_u64(SMALLEST_HEAP_BYTES, most_bytes));
    plan->fork_ceiling_bytes =
        users_heap_bytes(request) ?: min_u64(elastic_fork_ceiling_bytes(request, plan), most_bytes);
    if (!users_heap_bytes(request) && !policy->max_heap_bytes)
        raise_to(&plan->fork_ceiling_bytes, unaided_fork_heap_bytes(request, plan->shape));
    plan->parent_ceiling_bytes = elastic_parent_ceiling_bytes(request, plan);
    plan->thrifty_forks = plan->memory_bytes < SMALL_CONTAINER_BYTES && !request->workload.fork.tunes_collector;
}

/* No option of the user's may stop a JVM that has our heap. */
static void reconcile_options(const Request *request, Plan *plan) {
    const Workload *workload = &request->workload;
    const JvmSizes *fork = &workload->fork;
    uint64_t floor_bytes = divide_up(workload->fork_floor_bytes, MIB) * MIB;
    plan->fork_heap_bytes = max_u64(plan->fork_heap_bytes, floor_bytes);
    plan->fork_ceiling_bytes = max_u64(plan->fork_ceiling_bytes, floor_bytes);

    /* Left as a percentage, an initial heap could be as large as the ceiling. */
    uint64_t share_bytes = round_down(share_of(request->limits.of[MEMORY].usable.amount, fork->initial_heap_ppm), MIB);
    uint64_t initial_bytes = fork->initial_heap_bytes ?: plan_stretches(plan) ? share_bytes : 0;
    plan->fork_initial_heap_bytes = min_u64(initial_bytes, plan->fork_heap_bytes);
    plan->fork_soft_heap_bytes = min_u64(fork->soft_heap_bytes, plan->fork_ceiling_bytes);
    plan->parent_soft_heap_bytes = min_u64(workload->parent_soft_heap_bytes, plan->parent_ceiling_bytes);
}

Plan plan_for_shape(const Request *request, Shape shape) {
    const Policy *policy = &request->policy;
    Plan plan = plan_begin(request);
    plan.shape = shape_to_size(policy, shape);
    plan.bound_by = BOUND_BY_USER;
    plan.trip_bytes = policy->guard ? budget_trip_bytes(plan.memory_bytes) : 0;
    if (policy->guard && request->limits.of[MEMORY].state != LIMIT_SET)
        raise_to(&plan.trip_bytes, excess_u64(round_down(plan.memory_bytes, MIB), MACHINE_MARGIN_BYTES));

    uint64_t slice = max_u64(MIN_FORK_CORES, cores_beside_parent(plan.cores) / shape_forks(shape));
    plan.fork_cpus = request->workload.fork.cpus ?: (shape.mode == MODE_PER_CLIENT ? slice : plan.cores);

    plan.elastic = is_elastic(request);
    bool has_floor = true;
    if (plan.elastic)
        set_elastic_heaps(request, &plan);
    else
        has_floor = set_fixed_heaps(request, &plan);
    reconcile_options(request, &plan);
    if (request->workload.cache_follows_heap && plan.fork_ceiling_bytes > plan.fork_heap_bytes)
        plan.fork_cache_bytes = plan.fork_heap_bytes / CACHE_HEAP_DIVISOR;
    payload_set_limits(request, &plan);
    plan.shape = shape;
    plan_account(&plan, policy);
    plan.fits = plan.fits && has_floor;
    return plan;
}

Plan plan_for_earlier_shape(const Request *request, Shape shape) {
    Plan plan = plan_for_shape(request, shape);
    if (plan.fits || !users_heap_bytes(request) || plan.elastic)
        return plan;
    Request lowered = *request;
    uint64_t fitting_bytes = largest_heap_bytes(&plan, &request->policy, just_fits, plan.fork_heap_bytes);
    lowered.workload.fork.heap_bytes = max_u64(fitting_bytes, min_u64(HEAP_FLOOR_BYTES, plan.fork_heap_bytes));
    return plan_for_shape(&lowered, shape);
}

static uint64_t usual_parent_heap_bytes(const Policy *policy, Shape shape, uint64_t memory_bytes) {
    if (policy->parent_heap_bytes)
        return round_down(policy->parent_heap_bytes, MIB);
    uint64_t extra_clients = max_u64(shape_clients(shape), FEW_CLIENTS) - FEW_CLIENTS;
    uint64_t wanted_bytes = PARENT_HEAP_BYTES + extra_clients * PARENT_HEAP_PER_EXTRA_CLIENT_BYTES;
    uint64_t allowed_bytes = round_down(memory_bytes / PARENT_HEAP_LIMIT_DIVISOR, PARENT_HEAP_STEP_BYTES);
    return max_u64(PARENT_HEAP_MIN_BYTES, min_u64(wanted_bytes, allowed_bytes));
}

uint64_t watchdog_heap_bytes(const Workload *workload) {
    return workload->no_watchdog ? 0 : WATCHDOG_HEAP_BYTES;
}

static uint64_t parent_heap_bytes(const Request *request, Shape shape, uint64_t memory_bytes) {
    if (!MODES[shape.mode].parent_relays)
        return watchdog_heap_bytes(&request->workload);
    return max_u64(usual_parent_heap_bytes(&request->policy, shape, memory_bytes),
                   divide_up(request->workload.parent_floor_bytes, MIB) * MIB);
}

/* Gives the shape its parent heap, and says whether each fork can then have `fork_heap_bytes`.
 *
 * A step up in the parent's heap can take more than the growth that brought it. The parent then stays on the step
 * below, so that more memory never costs a fork. */
static bool settle_parent(const Request *request, Shape *shape, HeapTest *passes, uint64_t fork_heap_bytes) {
    const Policy *policy = &request->policy;
    Plan plan = plan_begin(request);
    shape->parent_heap_bytes = parent_heap_bytes(request, *shape, plan.memory_bytes);
    plan.shape = *shape;
    if (passes(plan, policy, fork_heap_bytes))
        return true;

    plan.memory_bytes = min_u64(plan.memory_bytes, shape->parent_heap_bytes * PARENT_HEAP_LIMIT_DIVISOR - 1);
    plan.shape.parent_heap_bytes = parent_heap_bytes(request, *shape, plan.memory_bytes);
    if (!passes(plan, policy, fork_heap_bytes))
        return false;
    *shape = plan.shape;
    return true;
}

/* Whether memory allows this many clients. Settles the shape's parent heap either way. */
static bool memory_allows(const Request *request, Shape *shape) {
    uint64_t sharers = shape->mode == MODE_SHARED ? shape->num_clients : 1;
    uint64_t wanted_bytes =
        divide_up(sharers * plan_min_heap_bytes(&request->policy, shape_clients(*shape)), MIB) * MIB;
    uint64_t users_bytes = users_heap_bytes(request);
    if (!settle_parent(request, shape, has_room, users_bytes ?: wanted_bytes))
        return false;
    return sharers == 1 || wanted_bytes <= (users_bytes ?: max_heap_bytes(&request->policy));
}

/* For a count that memory does not allow and that cannot be lowered. The user's own heap may pass the heaps' share. */
static void settle_for_less(const Request *request, Shape *shape) {
    uint64_t users_bytes = users_heap_bytes(request);
    if (!settle_parent(request, shape, has_room, users_bytes ?: floor_heap_bytes(&request->policy)) && users_bytes)
        settle_parent(request, shape, just_fits, users_bytes);
}

/* Whether the guard allows this many clients, though they may not each have the usual heap. */
static bool guard_allows(const Request *request, Shape *shape) {
    const Policy *policy = &request->policy;
    uint64_t sharers = shape->mode == MODE_SHARED ? shape->num_clients : 1;
    uint64_t assured_bytes = sharers * (policy->min_heap_bytes ?: LEAST_ASSURED_HEAP_BYTES);
    return elastic_ordinary_bytes(policy, *shape) <= budget_trip_bytes(plan_memory_bytes(request)) &&
           settle_parent(request, shape, has_room, divide_up(assured_bytes, MIB) * MIB);
}

/* Raises the count towards that of unaided Tika, as far as the user's own rules and ordinary use allow. */
static void match_unaided(const Request *request, Shape *shape, BoundBy *bound_by) {
    const Policy *policy = &request->policy;
    uint64_t cores = plan_begin(request).cores;
    uint64_t by_cpu = unaided_clients(cores);
    if (cores_per_client(request) != MIN_FORK_CORES)
        by_cpu = min_u64(by_cpu, cores_beside_parent(cores) / cores_per_client(request) / shape->pools);
    uint64_t wanted = min_u64(by_cpu, policy->max_clients ?: MAX_CLIENTS);
    for (uint64_t count = wanted; count > shape->num_clients; count--) {
        Shape larger = {.mode = shape->mode, .pools = shape->pools, .num_clients = count};
        *bound_by = BOUND_BY_MEMORY;
        if (!guard_allows(request, &larger))
            continue;
        *shape = larger;
        if (count == wanted && plan_cores_needed(request, count + 1) > cores)
            *bound_by = BOUND_BY_CPU;
        else if (count == policy->max_clients)
            *bound_by = BOUND_BY_USER;
    }
}

/* Separate forks would each warm up by themselves, and split a small heap. */
static bool takes_shared_fork(const Request *request, Shape separate) {
    const Policy *policy = &request->policy;
    bool is_ours_to_choose = separate.mode == MODE_PER_CLIENT && policy->shared_server && separate.num_clients == 1;
    return policy->gate && is_elastic(request) && separate.pools == 1 &&
           (separate.mode == MODE_SHARED || is_ours_to_choose);
}

uint64_t plan_sharing_bytes(const Policy *policy, uint64_t num_clients) {
    return num_clients * (SHARING_CLIENT_BYTES + excess_u64(policy->external_bytes, OCR_BYTES));
}

/* It has the heaps of a plan with one fork, and a client for each CPU that memory allows. */
static Plan plan_shared_fork(const Request *request) {
    const Policy *policy = &request->policy;
    Shape shape = {.mode = MODE_PER_CLIENT, .pools = 1, .num_clients = 1};
    if (!memory_allows(request, &shape))
        settle_for_less(request, &shape);
    Plan amounts = plan_begin(request);
    uint64_t by_cpu = max_u64(amounts.cores / (policy->cpus_per_fork ?: 1), 1);
    uint64_t by_memory = max_u64(amounts.memory_bytes / plan_sharing_bytes(policy, 1), 1);
    shape.mode = MODE_SHARED;
    shape.num_clients = min_u64(min_u64(by_cpu, by_memory), policy->max_clients ?: MAX_CLIENTS);
    Plan plan = plan_for_shape(request, shape);
    if (shape.num_clients == min_u64(by_cpu, by_memory))
        plan.bound_by = by_cpu <= by_memory ? BOUND_BY_CPU : BOUND_BY_MEMORY;
    return plan;
}

Plan plan_make(const Request *request) {
    const Policy *policy = &request->policy;
    Shape shape = {.mode = request->workload.mode, .pools = request->workload.pools};
    BoundBy bound_by = BOUND_BY_USER;

    uint64_t fixed = policy->num_clients ?: request->workload.num_clients;
    if (!fixed) {
        uint64_t spare_cores = cores_beside_parent(plan_begin(request).cores);
        uint64_t by_cpu = MODES[shape.mode].has_pool ? spare_cores / cores_per_client(request) / shape.pools : 1;
        shape.num_clients = min_u64(max_u64(by_cpu, 1), policy->max_clients ?: MAX_CLIENTS);
        bound_by = shape.num_clients < by_cpu ? BOUND_BY_USER : BOUND_BY_CPU;
    } else {
        shape.num_clients = fixed;
    }

    while (!memory_allows(request, &shape)) {
        if (fixed || shape.num_clients == 1) {
            settle_for_less(request, &shape);
            break;
        }
        shape.num_clients--;
        bound_by = BOUND_BY_MEMORY;
    }

    if (!fixed && takes_shared_fork(request, shape))
        return plan_shared_fork(request);
    if (is_elastic(request) && !fixed && MODES[shape.mode].has_pool)
        match_unaided(request, &shape, &bound_by);

    Plan plan = plan_for_shape(request, shape);
    plan.bound_by = bound_by;
    return plan;
}
