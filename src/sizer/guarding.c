#include "sizer/guarding.h"

#include <stdio.h>
#include <unistd.h>

#include "guard/news.h"
#include "plan/constants.h"
#include "proc/usage.h"

/* Twice what one thread was measured to touch. A JVM has at least a second thread to do it with, its collector's. */
#define GROWTH_BYTES_PER_MS_AND_THREAD (4 * MIB)

/* No JVM of Tika's holds less. */
#define LEAST_TIKA_BYTES (48 * MIB)

Order guarding_order(const Snapshot *snapshot, const Gathered *gathered, Shape running) {
    const Request *request = &snapshot->request;
    Plan plan = running.num_clients ? plan_for_earlier_shape(request, running) : snapshot->plan;
    uint64_t clients = shape_clients(plan.shape);
    uint64_t cores = divide_up(request->limits.of[CPU].usable.amount, MILLICORES_PER_CORE);
    uint64_t threads = plan.shape.mode == MODE_WATCHDOG ? min_u64(cores, FEW_CLIENTS) : min_u64(cores, clients);
    Order order = {
        .top = gathered->top,
        .limit_bytes = plan.memory_bytes,
        .trip_bytes = plan.trip_bytes,
        .share_bytes = plan.fork_heap_bytes + budget_fork_overhead_bytes(&plan.budget, plan.fork_heap_bytes) +
                       plan.budget.external_bytes / plan.forks,
        .fresh_bytes = JVM_OVERHEAD_BYTES + plan.fork_initial_heap_bytes,
        .growth_bytes_per_ms = GROWTH_BYTES_PER_MS_AND_THREAD * max_u64(threads, 2),
        .mode = plan.shape.mode,
        .two_pools = plan.shape.pools > 1 && plan.shape.mode != MODE_WATCHDOG,
        .parent_parses = request->workload.no_watchdog,
    };
    snprintf(order.cgroup, sizeof order.cgroup, "%s",
             gathered->top.pid ? gathered->enforcing_cgroup[MEMORY] ?: "" : "");
    return order;
}

static bool cgroup_holds_a_jvm(const char *cgroup) {
    Pinned pinned = {0};
    return cgroup && usage_read_pinned(cgroup, &pinned) == 0 && pinned.anonymous_bytes >= LEAST_TIKA_BYTES;
}

void guarding_review_sight(const Settings *settings, const Gathered *gathered, Findings *findings) {
    if (gathered->top.pid || !settings_follow_tika(settings))
        return;
    if (*gathered->tika_error.text)
        RAISE(findings, FINDING_GUARD_BLIND, gathered->tika_error.text, FIX_FOR_BLINDNESS);
    else if (getpid() == 1)
        RAISE(findings, FINDING_GUARD_BLIND, "the sizer has a process namespace of its own",
              "set shareProcessNamespace: true on the pod, or start Tika through exec --guard");
    else if (!process_table_find(&gathered->processes, 1) && cgroup_holds_a_jvm(gathered->enforcing_cgroup[MEMORY]))
        RAISE(findings, FINDING_GUARD_BLIND, "the cgroup is in use, and /proc hides other users' processes",
              FIX_FOR_BLINDNESS);
}
