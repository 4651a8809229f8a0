#include "plan/recommend.h"

#include "plan/trouble.h"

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
    return max_u64(load->used_bytes + spare_bytes, load->failed_limit_bytes + load->failed_limit_bytes / 4);
}

static Request under_limit(Request request, uint64_t memory_bytes) {
    request.limits.of[MEMORY] = limit_stated(memory_bytes, "");
    return request;
}

/* The user's settings may put a count or a heap out of the reach of any limit. */
static Load within_reach(const Request *request, Load load) {
    Request roomy = under_limit(*request, MAX_BYTES);
    Plan most = plan_make(&roomy);
    load.forks = min_u64(load.forks, most.forks);
    load.fork_heap_bytes = min_u64(load.fork_heap_bytes, most.fork_ceiling_bytes);
    load.parent_heap_bytes = min_u64(load.parent_heap_bytes, most.parent_ceiling_bytes);
    return load;
}

uint64_t recommend_limit_bytes(const Request *request, const Load *load) {
    Load wanted = within_reach(request, *load);
    Troubles tolerated = troubles_beyond_memory(request);
    uint64_t bytes = round_up_to_step(with_room_to_spare(request, load));
    /* A ceiling drops where the limit brings one more fork, so the search cannot halve. */
    for (; load->forks && bytes <= MAX_BYTES; bytes = round_up_to_step(bytes + 1)) {
        Request trial = under_limit(*request, bytes);
        Plan plan = plan_make(&trial);
        if (plan.forks >= wanted.forks && plan.fork_ceiling_bytes >= wanted.fork_heap_bytes &&
            plan.parent_ceiling_bytes >= wanted.parent_heap_bytes && !(troubles_of_plan(&trial, &plan) & ~tolerated))
            return bytes;
    }
    return 0;
}
