/* The arithmetic: a pure function from a request to a plan. */
#pragma once

#include "plan/budget.h"

/* What a running parent cannot change. */
typedef struct {
    Mode mode;
    uint64_t pools;
    uint64_t num_clients; /* in each pool */
    uint64_t parent_heap_bytes;
} Shape;

typedef enum { BOUND_BY_CPU, BOUND_BY_MEMORY, BOUND_BY_USER } BoundBy;

typedef struct {
    /* What was planned for, which is less than what is usable where there is no limit. */
    uint64_t millicores;
    uint64_t cores;
    uint64_t memory_bytes;

    Shape shape;
    BoundBy bound_by;
    uint64_t fork_cpus;
    uint64_t fork_heap_bytes; /* assured, as the parent's is: all can fill theirs at once */
    uint64_t fork_initial_heap_bytes;

    /* What it takes to start a JVM whose user has set -XX:SoftMaxHeapSize or -XX:MaxRAMFraction. */
    uint64_t fork_soft_heap_bytes;
    uint64_t parent_soft_heap_bytes;
    bool ignores_unknown_options;

    bool thrifty_forks; /* they keep little of their heap free */

    /* pipes.maxIpcPayloadBytes and pipes.maxInlineBytes, ours or the user's. 0 where Tika has no such limits. */
    uint64_t max_payload_bytes;
    uint64_t max_inline_bytes;

    /* The -Xmx that is written. Only an elastic heap has a ceiling above what is assured. */
    uint64_t fork_ceiling_bytes;
    uint64_t parent_ceiling_bytes;
    uint64_t trip_bytes; /* 0 without the guard */

    /* What plan_account() derives from the above. */
    uint64_t forks;
    Budget budget;
    bool fits;
} Plan;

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

/* The memory to plan for, which is half of the machine's where there is no limit. */
uint64_t plan_memory_bytes(const Limits *limits);

/* What Tika 3's watchdog is budgeted, though it inherits the server's heap. */
uint64_t watchdog_heap_bytes(const Workload *workload);

uint64_t cores_beside_parent(uint64_t cores);

uint64_t shape_clients(Shape shape);
uint64_t shape_forks(Shape shape);
bool shape_equal(Shape a, Shape b);
