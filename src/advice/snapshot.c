#include "advice/snapshot.h"

#include "advice/review.h"
#include "plan/plan.h"

Snapshot snapshot_plan(const Setup *setup, const Limits *limits, bool guard_blind) {
    Snapshot snapshot = {.request = setup_request(setup, limits, guard_blind)};
    snapshot.plan = plan_make(&snapshot.request);
    review_plan(&snapshot.request, &snapshot.plan, &snapshot.findings);
    review_setup(setup, &snapshot.request, &snapshot.plan, &snapshot.findings);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot) {
    live_free(&snapshot->tika);
    findings_free(&snapshot->findings);
}

int snapshot_take(Setup *setup, const Sources *sources, GatherState *state, Gathered *gathered, Snapshot *snapshot,
                  Error *error) {
    gather_await_api(sources, state);
    int r = gather(sources, state, gathered, error);
    if (r < 0)
        return r;
    setup_learn_from(setup, sources->root, &gathered->tika);
    *snapshot = snapshot_plan(setup, &gathered->limits, false);
    review_sources(gathered, &state->api, &snapshot->findings);
    return 0;
}
