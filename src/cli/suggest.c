#include <stdio.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "cli/command.h"
#include "cli/report.h"
#include "plan/constants.h"
#include "plan/inverse.h"

static void print_settings(const Plan *plan) {
    Label cores = label_number(plan->cores);
    Label memory = label_quantity(plan->memory_bytes);
    Label mib = label_number(plan->memory_bytes / MIB);
    report_heading("# Kubernetes");
    printf("resources:\n  requests:\n    cpu: \"%s\"\n    memory: %s\n  limits:\n    cpu: \"%s\"\n    memory: %s\n",
           cores.text, memory.text, cores.text, memory.text);
    report_heading("# systemd");
    printf("CPUQuota=%s00%%\nMemoryMax=%sM\n", cores.text, mib.text);
    report_heading("# Compose");
    printf("cpus: %s\nmem_limit: %sm\n", cores.text, mib.text);
}

static int solve(const Inputs *inputs, Request *request, Error *error) {
    const Settings *settings = &inputs->settings;
    *request = inputs_request(inputs, &(Limits){0});
    if (!settings->policy.num_clients || !settings->heap_bytes)
        return error_input(error, "suggest needs --num-clients N and --heap SIZE");
    if (settings->heap_bytes < HEAP_FLOOR_BYTES)
        return error_input(error, "--heap: under %s, ordinary documents fail", label_mib(HEAP_FLOOR_BYTES).text);
    if (request->workload.num_clients || jvm_sizes_heap(&request->workload.fork, GIB))
        return error_input(error, "%s: it sets numClients or a heap, which no limit changes; pass --override-config",
                           settings->config_path);
    if (!suggest_limits(request, settings->policy.num_clients, settings->heap_bytes))
        return error_input(error, "--heap: no limits give that much; a fork's heap stops at --max-heap, which is %s",
                           label_quantity(settings->policy.max_heap_bytes ?: MAX_HEAP_BYTES).text);
    return 0;
}

int command_suggest(const Settings *settings, Error *error) {
    AUTO(inputs_free) Inputs inputs = inputs_new(settings, PURPOSE_REPORT);
    Request solved = {0};
    int r = inputs_load_config(&inputs, error);
    if (r == 0)
        r = solve(&inputs, &solved, error);
    if (r < 0)
        return r;

    /* From here on it is `plan` on the suggested limits. */
    inputs.settings.policy = solved.policy;
    AUTO(snapshot_free) Snapshot snapshot = snapshot_plan(&inputs, &solved.limits);
    Request as_given = snapshot.request;
    as_given.policy.min_heap_bytes = settings->policy.min_heap_bytes;
    if (!shape_equal(plan_make(&as_given).shape, snapshot.plan.shape))
        RAISE(&snapshot.findings, FINDING_SETTING_NEEDED, label_mib(settings->heap_bytes).text,
              label_quantity(settings->heap_bytes).text);

    if (settings->json) {
        json_auto_t *document = snapshot_to_json(&snapshot, &inputs);
        report_json(document);
    } else {
        report_limits(&solved.limits, &snapshot.plan);
        report_forks(&snapshot.request, &snapshot.plan);
        report_findings(&snapshot.findings);
        print_settings(&snapshot.plan);
    }
    return settings->strict && findings_are_serious(&snapshot.findings) ? STATUS_FINDING : STATUS_DONE;
}
