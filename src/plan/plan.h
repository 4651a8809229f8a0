/* The arithmetic: a pure function from a request to a plan. */
#pragma once

#include "plan/request.h"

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
    uint64_t fork_heap_bytes;
    uint64_t fork_initial_heap_bytes;

    /* What plan_account() derives from the above. */
    uint64_t forks;
    uint64_t fork_overhead_bytes;
    uint64_t parent_overhead_bytes;
    uint64_t external_bytes;
    uint64_t reserve_bytes;
    uint64_t total_bytes;
    bool fits;
} Plan;

/* The best shape for the request, and its sizes. */
Plan plan_make(const Request *request);

/* The sizes for a shape that is already fixed. */
Plan plan_for_shape(const Request *request, Shape shape);

/* Adds up the budget of a plan whose memory, shape and fork sizes are filled in. */
void plan_account(Plan *plan, const Policy *policy);

/* The parent's and the forks' heaps together, and whether they keep to their share of the limit. */
uint64_t plan_heaps_bytes(const Plan *plan);
bool plan_heaps_keep_share(const Plan *plan);

/* The heap that each client can count on, which in a shared fork is a part of it. */
uint64_t plan_client_heap_bytes(const Plan *plan);

/* The heap that each of `clients` must get for that count to be chosen. */
uint64_t plan_min_heap_bytes(const Policy *policy, uint64_t clients);

/* The cores at which the CPU rule allows `num_clients` in each pool. */
uint64_t plan_cores_needed(const Request *request, uint64_t num_clients);

uint64_t cores_beside_parent(uint64_t cores);

/* What a JVM holds beyond its heap. */
uint64_t jvm_overhead_bytes(uint64_t heap_bytes);

uint64_t shape_clients(Shape shape);
uint64_t shape_forks(Shape shape);
bool shape_equal(Shape a, Shape b);
