#include "base/cleanup.h"
#include "cli/command.h"
#include "cli/report.h"
#include "output/plan_json.h"

int command_plan(const Settings *settings, Error *error) {
    AUTO(sizer_free) Sizer sizer = sizer_new(settings, PURPOSE_REPORT);
    int r = sizer_prepare(&sizer, error);
    if (r < 0)
        return r;

    if (settings->json) {
        Rendering rendering = sizer_rendering(&sizer);
        json_auto_t *document = plan_to_json(&rendering, &sizer.request.limits, &sizer.findings);
        report_json(document);
    } else {
        report_limits(&sizer.request.limits, &sizer.plan);
        report_forks(&sizer.request, &sizer.plan);
        report_budget(&sizer.plan);
        report_findings(&sizer.findings);
    }
    return settings->strict && findings_are_serious(&sizer.findings) ? STATUS_FINDING : STATUS_DONE;
}
