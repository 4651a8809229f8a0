/* The memory limit that a load needs. */
#pragma once

#include "plan/plan.h"

/* The highest of all that has been seen. */
typedef struct {
    uint64_t used_bytes;
    uint64_t fork_bytes; /* one fork with its children */
    uint64_t fork_heap_bytes;
    uint64_t parent_heap_bytes;
    uint64_t forks;              /* at once */
    uint64_t failed_limit_bytes; /* a limit under which a process was killed or ran out of memory */
} Load;

/* At most so much of what a JVM holds is heap. A ceiling of 0 is not known. */
uint64_t recommend_heap_within(uint64_t jvm_bytes, uint64_t ceiling_bytes);

/* The smallest limit at which the load has a quarter to spare, its heaps and its forks, and the plan no warning about
 * memory. 0 while no fork has been seen, or if no limit would do. */
uint64_t recommend_limit_bytes(const Request *request, const Load *load);
