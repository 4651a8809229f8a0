/* The planner run backwards: what is wrong with a plan, and the limits that mend it, grant a wish or carry a load. */
#pragma once

#include "plan/model.h"

/* Each is a finding at warning level or above. */
enum {
    TROUBLE_NO_FIT = 1 << 0,
    TROUBLE_OVERCOMMIT = 1 << 1,
    TROUBLE_SMALL_HEAP = 1 << 2,
    TROUBLE_CORES = 1 << 3,
    TROUBLES_OF_MEMORY = TROUBLE_NO_FIT | TROUBLE_OVERCOMMIT | TROUBLE_SMALL_HEAP,
};

typedef unsigned Troubles;

Troubles troubles_of_plan(const Request *request, const Plan *plan);

/* The same request under another memory limit. */
Request request_with_memory(Request request, uint64_t memory_bytes);

/* The troubles of the plan that a request would get. */
Troubles troubles_of(const Request *request);

/* Those that it could have under any memory limit. */
Troubles troubles_beyond_memory(const Request *request);

/* Whether it has none but the tolerated. */
bool request_works(const Request *trial, Troubles tolerated);

/* The smallest memory limit from `least_bytes` on that leaves no trouble but the tolerated. 0 when none would do. */
uint64_t smallest_working_limit_bytes(const Request *request, uint64_t least_bytes, Troubles tolerated);

/* Takes the charges that the sizer has inferred out of the policy, where they would turn a set-up that works into one
 * with a warning. */
void request_drop_charges(Request *request, bool ocr_is_inferred);

/* The troubles that a request keeps whether or not it has those charges. */
Troubles troubles_beside_charges(const Request *without);

bool heap_is_users(const Request *request);

/* The heap under which a client's is small. */
uint64_t least_heap_bytes(const Request *request);

/* The cores that Tika's own rule asks for this shape, or 0 where the rule does not apply. */
uint64_t cores_wanted(Shape shape);

/* The smallest memory limit, in whole MiB, at which the request's plan fits, keeps the heaps to their share, and has at
 * least `num_clients` with `client_heap_bytes` each. 0 when no limit would do. */
uint64_t smallest_memory_bytes(const Request *request, uint64_t num_clients, uint64_t client_heap_bytes);

/* Sets the smallest limits at which plan_make() gives `num_clients` this heap each. Lowers the policy's minimum heap
 * where that stands in the way. Returns false when no limits would do. */
bool suggest_limits(Request *request, uint64_t num_clients, uint64_t client_heap_bytes);

/* The highest of all that has been seen. */
typedef struct {
    uint64_t used_bytes;
    uint64_t fork_bytes; /* one fork with its children */
    uint64_t fork_heap_bytes;
    uint64_t parent_heap_bytes;
    uint64_t forks;                 /* at once */
    uint64_t failed_limit_bytes;    /* a limit under which a process was killed or ran out of memory */
    uint64_t held_back_limit_bytes; /* one under which requests or pages waited for memory */
    bool has_worked;                /* on more than a health check */
} Load;

/* At most so much of what a JVM holds is heap. A ceiling of 0 is not known. */
uint64_t recommend_heap_within(uint64_t jvm_bytes, uint64_t ceiling_bytes);

/* The smallest limit at which the load has a quarter to spare, its heaps and its forks, and the plan no warning about
 * memory. It is no lower than one that has held Tika back, nor than today's until Tika has worked. 0 while no fork has
 * been seen, or if no limit would do. */
uint64_t recommend_limit_bytes(const Request *request, const Load *load);
