/* The arithmetic: a pure function from a request to a plan. */
#pragma once

#include "plan/model.h"

/* The best shape for the request, and its sizes. */
Plan plan_make(const Request *request);

/* The sizes for a shape that is already fixed. */
Plan plan_for_shape(const Request *request, Shape shape);

/* The same for a shape of an earlier plan. The user's heap was not chosen for it, and is lowered until it fits. */
Plan plan_for_earlier_shape(const Request *request, Shape shape);

/* Adds up the budget of a plan whose memory, shape and fork sizes are filled in. */
void plan_account(Plan *plan, const Policy *policy);

/* The heap that each client can count on, which in a shared fork is a part of it. */
uint64_t plan_client_heap_bytes(const Plan *plan);

/* The same for the most that one can take while each of the others in its fork takes as much. */
uint64_t plan_client_ceiling_bytes(const Plan *plan);

/* Whether any ceiling is above the assured heap. */
bool plan_stretches(const Plan *plan);

/* The heap that each of `clients` must get for that count to be chosen. */
uint64_t plan_min_heap_bytes(const Policy *policy, uint64_t clients);

/* The cores at which the CPU rule allows `num_clients` in each pool. */
uint64_t plan_cores_needed(const Request *request, uint64_t num_clients);

/* The memory to plan for. Where there is no limit, it is the machine's, or half of that without the guard. */
uint64_t plan_memory_bytes(const Request *request);

/* What Tika 3's watchdog is budgeted, though it inherits the server's heap. */
uint64_t watchdog_heap_bytes(const Workload *workload);

/* The limit at which a shared fork behind the gate has this many clients. */
uint64_t plan_sharing_bytes(const Policy *policy, uint64_t num_clients);

static inline bool plan_shares_behind_gate(const Plan *plan) {
    return plan->shape.mode != plan->sized.mode;
}
