#include "running/fit.h"

#include "plan/budget.h"

bool live_overflows(const LiveTika *tika, const Request *request, const Plan *plan) {
    if (!live_runs(tika))
        return false;
    Budget budget = live_budget(tika, request);
    bool above_plan = budget.total_bytes > plan->budget.total_bytes ||
                      live_parent_heap_bytes(tika, request) > plan->shape.parent_heap_bytes;
    return above_plan && !budget_fits(&budget);
}
