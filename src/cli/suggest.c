#include <stdio.h>

#include "base/cleanup.h"
#include "base/label.h"
#include "cli/command.h"
#include "cli/report.h"
#include "output/plan_json.h"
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

static int solve(const Sizer *sizer, Request *request, Error *error) {
    const Settings *settings = sizer->settings;
    *request = sizer_request(sizer, &(Limits){0});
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
    Settings solved = *settings;
    AUTO(sizer_free) Sizer sizer = sizer_new(&solved, PURPOSE_REPORT);
    Request *request = &sizer.request;
    int r = sizer_load_config(&sizer, error);
    if (r == 0)
        r = solve(&sizer, request, error);
    if (r < 0)
        return r;

    /* From here on it is `plan` on the suggested limits. */
    solved.policy = request->policy;
    sizer.sources.limits = request->limits;
    sizer_plan(&sizer);
    Request as_given = *request;
    as_given.policy.min_heap_bytes = settings->policy.min_heap_bytes;
    if (!shape_equal(plan_make(&as_given).shape, sizer.plan.shape))
        RAISE(&sizer.findings, FINDING_SETTING_NEEDED, label_mib(settings->heap_bytes).text,
              label_quantity(settings->heap_bytes).text);

    if (settings->json) {
        Rendering rendering = sizer_rendering(&sizer);
        json_auto_t *document = plan_to_json(&rendering, &request->limits, &sizer.findings);
        report_json(document);
    } else {
        report_limits(&request->limits, &sizer.plan);
        report_forks(request, &sizer.plan);
        report_findings(&sizer.findings);
        print_settings(&sizer.plan);
    }
    return settings->strict && findings_are_serious(&sizer.findings) ? STATUS_FINDING : STATUS_DONE;
}
