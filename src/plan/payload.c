#include "plan/payload.h"

#include "plan/constants.h"

/* Decoding a result takes up to this many times its size in the parent's heap. 8 is often enough, but under G1 9 has
 * failed, so this is the worst measured, rounded up. */
#define HEAP_PER_RESULT 10

/* No result passes in less, as the parent holds its bytes and its text at once. */
#define LEAST_HEAP_PER_RESULT 2

/* Unaided, the parent passes no result above this share of the memory: under G1, and in a small container. */
enum { UNAIDED_RESULT_PERCENT = 5, SMALL_UNAIDED_RESULT_PERCENT = 4 };

/* It holds any result that Tika allows by default. */
#define AMPLE_HEAP_BYTES (1 * GIB)

/* Each of Jetty's 200 threads may hold an upload twice over. That is then two fifths of the heap. */
#define HEAP_PER_INLINE_UPLOAD 1024
#define DEFAULT_INLINE_BYTES (10 * MIB)

uint64_t payload_held_bytes(uint64_t heap_bytes) {
    return max_u64(round_down(heap_bytes / HEAP_PER_RESULT, MIB), MIB);
}

uint64_t payload_heap_bytes(uint64_t result_bytes) {
    return divide_up(result_bytes, MIB) * MIB * HEAP_PER_RESULT;
}

uint64_t payload_wanted_heap_bytes(uint64_t memory_bytes) {
    uint64_t percent = memory_bytes < SMALL_CONTAINER_BYTES ? SMALL_UNAIDED_RESULT_PERCENT : UNAIDED_RESULT_PERCENT;
    return min_u64(round_down(memory_bytes * percent * HEAP_PER_RESULT / 100, 2 * MIB), AMPLE_HEAP_BYTES);
}

uint64_t payload_usual_limit_bytes(const Plan *plan) {
    uint64_t heap_bytes = plan->parent_ceiling_bytes;
    uint64_t wanted_bytes = payload_held_bytes(max_u64(heap_bytes, payload_wanted_heap_bytes(plan->memory_bytes)));
    return min_u64(min_u64(wanted_bytes, heap_bytes / LEAST_HEAP_PER_RESULT), DEFAULT_PAYLOAD_BYTES);
}

void payload_set_limits(const Request *request, Plan *plan) {
    const Workload *workload = &request->workload;
    if (!workload->has_payload_limits)
        return;
    uint64_t result_bytes = payload_usual_limit_bytes(plan);
    /* Behind the gate, no upload waits in the parent. */
    uint64_t inline_bytes =
        min_u64(request->policy.gate ? result_bytes * 9 / 10 : plan->shape.parent_heap_bytes / HEAP_PER_INLINE_UPLOAD,
                DEFAULT_INLINE_BYTES);

    /* Tika does not start unless an inline upload leaves a tenth of the payload free. */
    if (workload->max_inline_bytes) {
        inline_bytes = workload->max_inline_bytes - 1;
        result_bytes = max_u64(result_bytes, min_u64(divide_up(inline_bytes * 10, 9), INT32_MAX));
    } else if (workload->max_payload_bytes) {
        inline_bytes = min_u64(inline_bytes, workload->max_payload_bytes * 9 / 10);
    }
    plan->max_payload_bytes = workload->max_payload_bytes ?: result_bytes;
    plan->max_inline_bytes = inline_bytes;
}

uint64_t payload_largest_result_bytes(const Plan *plan) {
    return min_u64(plan->max_payload_bytes, payload_held_bytes(plan->parent_ceiling_bytes));
}
