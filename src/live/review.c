#include "live/review.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "output/names.h"
#include "plan/review.h"

static Label name_running(const LiveTika *tika) {
    Label label;
    snprintf(label.text, sizeof label.text, "Tika (pid %d) runs", tika->parent.process.pid);
    return label;
}

static void review_parent_wiring(const LiveTika *tika, const char *output_dir, Findings *findings) {
    Label running = name_running(tika);
    AUTO(text_free) Text fix = {0};
    if (tika->parent.heap_source == HEAP_FROM_OPTION)
        text_add(&fix, "take -Xmx out of %s, ", tika->parent.heap_variable ?: "Tika's command line");
    text_add(&fix, "put @%s/%s last in Tika's JDK_JAVA_OPTIONS, and restart it", output_dir, PARENT_ARGS_NAME);
    if (tika->parent.heap_source == HEAP_FROM_OPTION)
        RAISE(findings, FINDING_NOT_WIRED, running.text, ("the heap in " PARENT_ARGS_NAME), "its own -Xmx stands",
              fix.data);
    else
        RAISE(findings, FINDING_NOT_WIRED, running.text, PARENT_ARGS_NAME, "its heap is not the planned one", fix.data);
}

void live_review_wiring(const LiveTika *tika, const char *output_dir, Findings *findings) {
    bool parent_sized = tika->parent.heap_source == HEAP_FROM_SIZER;
    /* A program that embeds Tika shows how it is wired only once it has a fork. */
    bool can_tell = tika->fork_count > 0 || tika->java.role != ROLE_OTHER;
    if (!tika->wired && tika->shape.mode != MODE_WATCHDOG && can_tell) {
        AUTO_FREE char *fix = str_format("start Tika with -c %s/%s", output_dir, CONFIG_NAME);
        RAISE(findings, FINDING_NOT_WIRED, name_running(tika).text, ("the sizer's " CONFIG_NAME),
              parent_sized && tika->parent.heap_variable ? "its forks get the parent's heap"
                                                         : "its forks are not sized",
              fix);
    } else if (!parent_sized) {
        review_parent_wiring(tika, output_dir, findings);
    }
}

static void name_jvm(Text *names, const char *role, const Jvm *jvm) {
    text_add(names, "%s%s %d (%s)", names->length ? ", " : "", role, jvm->process.pid, label_mib(jvm->heap_bytes).text);
}

static Text name_jvms(const LiveTika *tika) {
    Text names = {0};
    Mode mode = tika->shape.mode;
    if (tika->parent.heap_bytes)
        name_jvm(&names, parent_noun(mode), &tika->parent);
    for (size_t i = 0; i < tika->fork_count; i++)
        name_jvm(&names, fork_noun(mode), &tika->forks[i]);
    if (tika->fork_count < shape_forks(tika->shape))
        text_add(&names, " and %s yet to start",
                 label_count(shape_forks(tika->shape) - tika->fork_count, fork_noun(mode)).text);
    return names;
}

static bool recycling_would_do(const LiveTika *tika, const Request *request) {
    AUTO_FREE Jvm *kept = NULL;
    LiveTika recycled = *tika;
    recycled.fork_count = 0;
    for (size_t i = 0; i < tika->fork_count; i++) {
        if (live_fork_oversized(tika, &tika->forks[i]))
            continue;
        kept = array_grow(kept, recycled.fork_count, sizeof *kept);
        kept[recycled.fork_count++] = tika->forks[i];
    }
    recycled.forks = kept;
    Budget budget = live_budget(&recycled, request);
    return budget_fits(&budget);
}

static bool files_hold_plan(const LiveTika *tika, const Plan *plan) {
    bool same_argfile = plan->shape.mode == MODE_WATCHDOG || shape_equal(tika->shape, plan->shape);
    return shape_equal(tika->next_shape, plan->shape) &&
           (!same_argfile || tika->next_heap_bytes <= plan->fork_ceiling_bytes);
}

static const char *way_to_restart(const LiveTika *tika, const Plan *plan) {
    return files_hold_plan(tika, plan) ? "restart Tika"
                                       : "write the sizer's files again, as exec does at each start, and restart Tika";
}

static const char *fix_for_overflow(const LiveTika *tika, const Request *request, const Plan *plan,
                                    Recycling recycling) {
    if (recycling != RECYCLING_GIVEN_UP && recycling_would_do(tika, request))
        return recycling == RECYCLING_ON ? "wait: the oversized forks are being recycled"
                                         : "restart Tika, or run watch with --recycle-forks";
    if (tika->wired && tika->shape.mode == MODE_WATCHDOG && !live_sized(tika))
        return "take -Xmx out of <forkedJvmArgs> in Tika's XML config, and restart Tika";
    if (!live_sized(tika))
        return "give Tika the sizer's files as not-wired says; a restart alone keeps its own heaps";
    return plan->fits ? way_to_restart(tika, plan) : "mend does-not-fit first; a restart alone is not enough";
}

void live_review_fit(const LiveTika *tika, const Request *request, const Plan *plan, Recycling recycling,
                     Findings *findings) {
    Budget budget = live_budget(tika, request);
    /* Where a fresh start would take as much, does-not-fit has said it all. */
    bool above_plan = budget.total_bytes > plan->budget.total_bytes ||
                      live_parent_heap_bytes(tika, request) > plan->shape.parent_heap_bytes;
    if (!budget_fits(&budget) && above_plan) {
        AUTO(text_free) Text names = name_jvms(tika);
        RAISE(findings, FINDING_RESTART_NEEDED, names.data, label_mib(budget.total_bytes).text,
              describe_memory_limit(&request->limits).text, fix_for_overflow(tika, request, plan, recycling));
    }
    if (!tika->wired)
        return;
    if (tika->shape.num_clients < plan->shape.num_clients && shape_forks(tika->shape) < plan->forks)
        RAISE(findings, FINDING_RESTART_ADDS_FORKS, label_number(tika->shape.num_clients).text,
              label_number(plan->shape.num_clients).text, way_to_restart(tika, plan));
    if (tika->shape.num_clients > plan->shape.num_clients) {
        AUTO_FREE char *fix = str_format("%s, which then starts fewer", way_to_restart(tika, plan));
        review_cores(plan, tika->shape, fix, findings);
    }
}
