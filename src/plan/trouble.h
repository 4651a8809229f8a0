/* What is wrong with a plan, before it is put into words. Each is a finding at warning level or above. */
#pragma once

#include "plan/plan.h"

enum {
    TROUBLE_NO_FIT = 1 << 0,
    TROUBLE_OVERCOMMIT = 1 << 1,
    TROUBLE_SMALL_HEAP = 1 << 2,
    TROUBLE_CORES = 1 << 3,
    TROUBLES_OF_MEMORY = TROUBLE_NO_FIT | TROUBLE_OVERCOMMIT | TROUBLE_SMALL_HEAP,
};

typedef unsigned Troubles;

Troubles troubles_of_plan(const Request *request, const Plan *plan);

/* The same for the plan that a request would get. */
Troubles troubles_of(const Request *request);

/* Those that it could have under any memory limit. */
Troubles troubles_beyond_memory(const Request *request);

bool heap_is_users(const Request *request);

/* The heap under which a client's is small. */
uint64_t least_heap_bytes(const Request *request);

/* The cores that Tika's own rule asks for this shape, or 0 where the rule does not apply. */
uint64_t cores_wanted(Shape shape);
