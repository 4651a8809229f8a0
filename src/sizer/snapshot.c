#include "sizer/snapshot.h"

#include "output/plan_json.h"
#include "plan/review.h"
#include "tika/jvm_options.h"

static void review_setup(const Inputs *inputs, const Workload *workload, Findings *findings) {
    const Settings *settings = &inputs->settings;
    bool beside_tika = inputs->purpose == PURPOSE_WRITE || inputs->purpose == PURPOSE_WATCH;
    if (beside_tika && process_env_variable(&inputs->env, "KUBERNETES_SERVICE_HOST") &&
        settings->pid.kind == PID_NONE && !settings_have_other_source(settings))
        RAISE(findings, FINDING_OWN_CONTAINER, "");

    if (workload->mode == MODE_WATCHDOG && (!settings->config_path || workload->fork.heap_bytes))
        RAISE(findings, FINDING_XML_HEAP_WINS, workload->fork.heap_bytes ? ", and this config has one" : "");
    jvm_review_inherited(&inputs->env, true, findings);
    for (char **word = settings->operands; inputs->purpose == PURPOSE_EXEC && *word; word++)
        if (jvm_argument_bears_on_size(*word))
            RAISE(findings, FINDING_COMMAND_LINE_WINS, *word);
}

Snapshot snapshot_plan(const Inputs *inputs, const Limits *limits) {
    Snapshot snapshot = {.request = inputs_request(inputs, limits)};
    snapshot.plan = plan_make(&snapshot.request);
    review_plan(&snapshot.request, &snapshot.plan, &snapshot.findings);
    review_setup(inputs, &snapshot.request.workload, &snapshot.findings);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot) {
    live_free(&snapshot->tika);
    findings_free(&snapshot->findings);
}

Rendering snapshot_rendering(const Snapshot *snapshot, const Inputs *inputs) {
    return (Rendering){.plan = &snapshot->plan, .config = &inputs->config, .directory = inputs->settings.output_dir};
}

json_t *snapshot_to_json(const Snapshot *snapshot, const Inputs *inputs) {
    Rendering rendering = snapshot_rendering(snapshot, inputs);
    return plan_to_json(&rendering, &snapshot->request.limits, &snapshot->findings);
}
