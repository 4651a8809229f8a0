#include "plan/budget.h"

#include "plan/constants.h"

/* Room for the growth between the guard's last look and the victim's end. */
#define TRIP_MARGIN_PERCENT 5

uint64_t budget_trip_bytes(uint64_t memory_bytes) {
    return memory_bytes / MIB * (100 - TRIP_MARGIN_PERCENT) / 100 * MIB;
}

static uint64_t jvm_overhead_bytes(uint64_t heap_bytes) {
    return JVM_OVERHEAD_BYTES + divide_up(heap_bytes * JVM_OVERHEAD_PERCENT, 100 * MIB) * MIB;
}

uint64_t budget_fork_overhead_bytes(const Budget *budget, uint64_t heap_bytes) {
    return jvm_overhead_bytes(heap_bytes) + budget->fork_off_heap_bytes;
}

static uint64_t reserve_bytes(Reserve reserve, uint64_t memory_bytes) {
    uint64_t ppm = reserve.set ? reserve.ppm : RESERVE_PPM;
    return reserve.bytes + divide_up(memory_bytes / MIB * ppm, PPM_WHOLE) * MIB;
}

Budget budget_new(uint64_t memory_bytes, const Policy *policy, uint64_t clients) {
    Budget budget = {
        .memory_bytes = memory_bytes,
        .fork_off_heap_bytes = policy->fork_off_heap_bytes,
        .parent_off_heap_bytes = policy->parent_off_heap_bytes,
        .external_bytes = clients * policy->external_bytes,
        .reserve_bytes = reserve_bytes(policy->reserve, memory_bytes),
    };
    /* No heap is assured above the trip line. */
    if (policy->guard)
        budget.reserve_bytes =
            max_u64(budget.reserve_bytes, round_down(memory_bytes, MIB) - budget_trip_bytes(memory_bytes));
    budget.reserve_bytes += policy->gate ? GATE_BYTES : 0;
    budget.total_bytes = budget.external_bytes + budget.reserve_bytes;
    return budget;
}

void budget_add_parent(Budget *budget, Mode mode, uint64_t heap_bytes) {
    if (MODES[mode].parent_relays)
        budget->parent_overhead_bytes = jvm_overhead_bytes(heap_bytes) + budget->parent_off_heap_bytes;
    else
        budget->parent_overhead_bytes = heap_bytes ? WATCHDOG_OVERHEAD_BYTES : 0;
    budget->heaps_bytes += heap_bytes;
    budget->total_bytes += heap_bytes + budget->parent_overhead_bytes;
}

void budget_add_forks(Budget *budget, uint64_t count, uint64_t heap_bytes) {
    budget->heaps_bytes += count * heap_bytes;
    budget->total_bytes += count * (heap_bytes + budget_fork_overhead_bytes(budget, heap_bytes));
}

bool budget_fits(const Budget *budget) {
    /* Whole MiB, like the reserve, so that one more byte of limit can never cost a fit. */
    return budget->total_bytes <= round_down(budget->memory_bytes, MIB);
}

bool budget_heaps_keep_share(const Budget *budget) {
    return budget->heaps_bytes <= budget->memory_bytes * HEAP_SHARE_PERCENT / 100;
}
