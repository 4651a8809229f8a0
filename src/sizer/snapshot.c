#include "sizer/snapshot.h"

#include "base/cleanup.h"
#include "base/label.h"
#include "output/plan_json.h"
#include "plan/remedy.h"
#include "plan/review.h"
#include "sizer/setup_review.h"

/* What the sizer infers is budgeted only where there is room for it. Else it would turn a set-up that works into one
 * with a warning. Returns the fix if the request had to go without. */
static char *drop_if_no_room(Request *request, const Request *without) {
    Troubles tolerated = troubles_of(without) & troubles_beyond_memory(without);
    if (!(troubles_of(request) & ~tolerated))
        return NULL;
    uint64_t limit_bytes = remedy_limit_bytes(request, plan_memory_bytes(&request->limits), tolerated);
    char *fix = limit_bytes ? remedy_set_limit(request, MEMORY, limit_bytes) : remedy_memory(request);
    *request = *without;
    return fix;
}

static void settle_inferred_charges(const Inputs *inputs, Request *request, Findings *findings) {
    uint64_t off_heap_bytes = max_u64(request->policy.fork_off_heap_bytes, request->policy.parent_off_heap_bytes);
    Request without = *request;
    without.policy.fork_off_heap_bytes = 0;
    without.policy.parent_off_heap_bytes = 0;
    AUTO_FREE char *for_off_heap = off_heap_bytes ? drop_if_no_room(request, &without) : NULL;
    if (for_off_heap)
        RAISE(findings, FINDING_OFF_HEAP_NOT_BUDGETED, label_mib(off_heap_bytes).text, for_off_heap);

    without = *request;
    without.policy.external_bytes = 0;
    AUTO_FREE char *for_ocr = inputs_imply_ocr(inputs) ? drop_if_no_room(request, &without) : NULL;
    if (for_ocr)
        RAISE(findings, FINDING_OCR_NOT_BUDGETED, "a -full image runs", for_ocr);
}

Snapshot snapshot_plan(const Inputs *inputs, const Limits *limits) {
    Snapshot snapshot = {.request = inputs_request(inputs, limits)};
    settle_inferred_charges(inputs, &snapshot.request, &snapshot.findings);
    snapshot.plan = plan_make(&snapshot.request);
    review_plan(&snapshot.request, &snapshot.plan, &snapshot.findings);
    setup_review(inputs, &snapshot.request, &snapshot.plan, &snapshot.findings);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot) {
    live_free(&snapshot->tika);
    findings_free(&snapshot->findings);
}

Rendering snapshot_rendering(const Snapshot *snapshot, const Inputs *inputs) {
    return (Rendering){.plan = &snapshot->plan,
                       .config = &inputs->config,
                       .directory = inputs->settings.output_dir,
                       .observed = inputs_observe(inputs)};
}

json_t *snapshot_to_json(const Snapshot *snapshot, const Inputs *inputs) {
    Rendering rendering = snapshot_rendering(snapshot, inputs);
    return plan_to_json(&rendering, &snapshot->request.limits, &snapshot->findings);
}
