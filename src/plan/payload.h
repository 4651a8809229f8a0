/* What may pass through Tika 4's parent, which holds each waiting upload and each result in its heap. */
#pragma once

#include "base/units.h"
#include "plan/model.h"

/* Tika's default pipes.maxIpcPayloadBytes. */
#define DEFAULT_PAYLOAD_BYTES (100 * MIB)

/* Fills in the plan's two payload limits. Its heaps must be set. */
void payload_set_limits(const Request *request, Plan *plan);

/* The largest result of any kind that a parent with this heap can pass on, and the heap for such a result. */
uint64_t payload_held_bytes(uint64_t heap_bytes);
uint64_t payload_heap_bytes(uint64_t result_bytes);

/* The heap that is sure to hold any result which may pass unaided under this limit. */
uint64_t payload_wanted_heap_bytes(uint64_t memory_bytes);

/* The pipes.maxIpcPayloadBytes that we set: what the parent is sure to hold, or else what passes unaided. */
uint64_t payload_usual_limit_bytes(const Plan *plan);

/* The largest result that is sure to pass. */
uint64_t payload_largest_result_bytes(const Plan *plan);
