#include "base/cleanup.h"
#include "cli/command.h"
#include "cli/report.h"

int command_plan(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_REPORT);
    AUTO(gathered_free) Gathered gathered = {0};
    AUTO(snapshot_free) Snapshot snapshot = {0};
    int r = inputs_load_config(&inputs, error);
    if (r == 0)
        r = pipeline_plan(&inputs, &(GatherState){0}, &gathered, &snapshot, error);
    if (r < 0)
        return r;

    if (settings->json) {
        json_auto_t *document = snapshot_to_json(&snapshot, &inputs);
        report_json(document);
    } else {
        report_limits(&snapshot.request.limits, &snapshot.plan);
        report_forks(&snapshot.request, &snapshot.plan);
        report_budget(&snapshot.plan);
        report_findings(&snapshot.findings);
    }
    return settings->strict && findings_are_serious(&snapshot.findings) ? STATUS_FINDING : STATUS_DONE;
}
