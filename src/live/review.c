#include "live/review.h"

#include "base/cleanup.h"
#include "base/label.h"
#include "base/units.h"
#include "output/names.h"
#include "plan/review.h"

void live_review_wiring(const LiveTika *tika, const char *output_dir, Findings *findings) {
    Label pid = label_number((uint64_t)tika->java.process.pid);
    bool tika_3 = tika->shape.mode == MODE_WATCHDOG;
    /* A program that embeds Tika shows how it is wired only once it has a fork. */
    bool can_tell = tika->fork_count > 0 || tika->java.role != ROLE_OTHER;
    if (!tika->wired && !tika_3 && can_tell) {
        AUTO_FREE char *fix = str_format("start Tika with -c %s/%s", output_dir, CONFIG_NAME);
        RAISE(findings, FINDING_NOT_WIRED, pid.text, ("the sizer's " CONFIG_NAME),
              tika->parent.heap_is_ours ? "its forks get the parent's heap" : "its forks are not sized", fix);
    } else if (!tika->parent.heap_is_set) {
        AUTO_FREE char *fix = str_format("put @%s/%s last in Tika's JDK_JAVA_OPTIONS", output_dir, PARENT_ARGS_NAME);
        RAISE(findings, FINDING_NOT_WIRED, pid.text, PARENT_ARGS_NAME, "its heap is not the planned one", fix);
    }
}

static void name_jvm(Text *names, const char *role, const Jvm *jvm) {
    text_add(names, "%s%s %d (%s)", names->length ? ", " : "", role, jvm->process.pid, label_mib(jvm->heap_bytes).text);
}

static void review_overflow(const LiveTika *tika, const Request *request, const Budget *budget, bool recycling,
                            Findings *findings) {
    AUTO(text_free) Text names = {0};
    name_jvm(&names, "parent", &tika->parent);
    bool any_oversized = false;
    for (size_t i = 0; i < tika->fork_count; i++) {
        name_jvm(&names, "fork", &tika->forks[i]);
        any_oversized = any_oversized || live_fork_oversized(tika, &tika->forks[i]);
    }
    if (tika->wired && tika->fork_count < shape_forks(tika->shape))
        text_add(&names, " and %s yet to start", label_count(shape_forks(tika->shape) - tika->fork_count, "fork").text);

    LiveTika without_forks = *tika;
    without_forks.fork_count = 0;
    Budget recycled = live_budget(&without_forks, request);
    const char *fix = "restart Tika";
    if (any_oversized && budget_fits(&recycled))
        fix = recycling ? "wait: the oversized forks are being recycled"
                        : "restart Tika, or run watch with --recycle-forks";
    RAISE(findings, FINDING_RESTART_NEEDED, names.data, label_mib(budget->total_bytes).text,
          label_mib(budget->memory_bytes).text, fix);
}

void live_review_fit(const LiveTika *tika, const Request *request, const Plan *plan, bool recycling,
                     Findings *findings) {
    Budget budget = live_budget(tika, request);
    /* Where even a fresh start would take as much, does-not-fit has said it all. */
    if (!budget_fits(&budget) && budget.total_bytes > plan->budget.total_bytes)
        review_overflow(tika, request, &budget, recycling, findings);
    if (tika->wired && tika->shape.num_clients < plan->shape.num_clients)
        RAISE(findings, FINDING_RESTART_ADDS_FORKS, label_number(tika->shape.num_clients).text,
              label_number(plan->shape.num_clients).text);
    if (tika->wired && tika->shape.num_clients > plan->shape.num_clients)
        review_cores(plan, tika->shape, "restart Tika, which then starts fewer", findings);
}
