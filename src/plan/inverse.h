/* The planner run backwards: the limits that a wish needs. */
#pragma once

#include "plan/plan.h"

/* The smallest memory limit, in whole MiB, at which the request's plan fits, keeps the heaps to their share, and has at
 * least `num_clients` with `client_heap_bytes` each. 0 when no limit would do. */
uint64_t smallest_memory_bytes(const Request *request, uint64_t num_clients, uint64_t client_heap_bytes);

/* Sets the smallest limits at which plan_make() gives `num_clients` this heap each. Lowers the policy's minimum heap
 * where that stands in the way. Returns false when no limits would do. */
bool suggest_limits(Request *request, uint64_t num_clients, uint64_t client_heap_bytes);
