#include <errno.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/status_report.h"
#include "output/metrics.h"
#include "output/plan_json.h"
#include "output/socket.h"

/* What a sizer leaves that has not stayed, or has seen no Tika. */
static json_t *status_of_plan(const char *directory) {
    AUTO(directory_close) Directory opened = directory_open(directory);
    AUTO(text_free) Text content = {0};
    struct stat file = {0};
    directory_read(&opened, PLAN_NAME, &content, &file);
    json_auto_t *plan = json_loads(text_str(&content), 0, NULL);
    return json_pack("{si sb so sO sO}", "schema", 1, "running", false, "time", json_integer(file.st_mtime), "plan",
                     plan, "findings", json_object_get(plan, "findings"));
}

static bool any_is_serious(const json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!str_equal(json_string_at(json_array_get(findings, i), "level"), level_name(LEVEL_NOTICE)))
            return true;
    return false;
}

int command_status(const Settings *settings, Error *error) {
    const char *directory = settings->output_dir;
    json_auto_t *status = socket_ask(directory) ?: status_load(directory) ?: status_of_plan(directory);
    if (!status)
        return error_set(error, -ENOENT, "no sizer runs on %s, and none has left a plan that can be read", directory);
    if (settings->json)
        report_json(status);
    else
        report_status(status);
    return any_is_serious(json_object_get(status, "findings")) ? STATUS_FINDING : STATUS_DONE;
}

int command_metrics(const Settings *settings, Error *error) {
    if (settings->listen.port)
        return command_serve_metrics(settings, error);
    json_auto_t *status = socket_ask(settings->output_dir);
    AUTO(text_free) Text text = render_metrics(status);
    fputs(text.data, stdout);
    return STATUS_DONE;
}
