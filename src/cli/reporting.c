/* The commands that only report: plan, suggest, check, status and metrics. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "advice/check.h"
#include "advice/metrics.h"
#include "advice/plan_json.h"
#include "advice/report.h"
#include "advice/review.h"
#include "advice/status.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/loop.h"
#include "cli/parse.h"
#include "cli/run.h"
#include "daemon/daemon.h"
#include "plan/constants.h"

enum { RESET_WAIT_MS = 10000, RESET_POLL_MS = 20 };

static int exit_status_of(const Findings *findings, bool strict) {
    return strict && findings_are_serious(findings) ? STATUS_FINDING : STATUS_DONE;
}

int command_plan(const Settings *settings, Error *error) {
    const char *output_dir = settings->daemon.output_dir;
    AUTO(setup_free) Setup setup = setup_for(COMMAND_PLAN, settings);
    AUTO(gathered_free) Gathered gathered = {0};
    AUTO(snapshot_free) Snapshot snapshot = {0};
    int r = setup_load_config(&setup, NULL, error);
    if (r == 0)
        r = snapshot_take(&setup, &settings->sources, &(GatherState){.output_dir = output_dir}, &gathered, &snapshot,
                          error);
    if (r < 0)
        return r;
    findings_add_all(&snapshot.findings, settings->typos);

    json_auto_t *document = plan_to_json(&snapshot, &setup.config, output_dir);
    if (settings->json) {
        report_json(document);
    } else {
        report_limits(&snapshot.request.limits, &snapshot.plan);
        report_forks(&snapshot.request, &snapshot.plan);
        report_budget(&snapshot.plan);
        report_findings("Findings", json_object_get(document, "findings"));
        report_exec(&setup, &snapshot.request.limits);
    }
    return exit_status_of(&snapshot.findings, settings->daemon.strict);
}

static int solve(const Settings *settings, const Setup *setup, Request *request, Error *error) {
    *request = setup_wishes(setup);
    if (!settings->choices.policy.num_clients || !settings->heap_bytes)
        return error_input(error, "suggest needs --num-clients N and --heap SIZE");
    if (settings->heap_bytes < HEAP_FLOOR_BYTES)
        return error_input(error, "--heap: under %s, ordinary documents fail", label_mib(HEAP_FLOOR_BYTES).text);
    if (request->workload.num_clients || jvm_sizes_heap(&request->workload.fork, GIB))
        return error_input(error, "%s: it sets numClients or a heap, which no limit changes; pass --override-config",
                           settings->choices.config_path);
    if (!suggest_limits(request, settings->choices.policy.num_clients, settings->heap_bytes))
        return error_input(error, "--heap: no limits give that much; a fork's heap stops at --max-heap, which is %s",
                           label_quantity(settings->choices.policy.max_heap_bytes ?: MAX_HEAP_BYTES).text);
    return 0;
}

int command_suggest(const Settings *settings, Error *error) {
    AUTO(setup_free) Setup setup = setup_for(COMMAND_SUGGEST, settings);
    Request solved = {0};
    int r = setup_load_config(&setup, NULL, error);
    if (r == 0)
        r = solve(settings, &setup, &solved, error);
    if (r < 0)
        return r;

    /* From here on it is `plan` on the suggested limits. */
    setup.choices.policy = solved.policy;
    AUTO(snapshot_free) Snapshot snapshot = snapshot_plan(&setup, &solved.limits, false);
    Request as_given = snapshot.request;
    as_given.policy.min_heap_bytes = settings->choices.policy.min_heap_bytes;
    review_suggestion(&as_given, snapshot.plan.shape, settings->heap_bytes, &snapshot.findings);
    findings_add_all(&snapshot.findings, settings->typos);

    json_auto_t *document = plan_to_json(&snapshot, &setup.config, NULL);
    if (settings->json) {
        report_json(document);
    } else {
        report_limits(&solved.limits, &snapshot.plan);
        report_forks(&snapshot.request, &snapshot.plan);
        report_findings("Findings", json_object_get(document, "findings"));
        report_settings(&snapshot.plan);
    }
    return exit_status_of(&snapshot.findings, settings->daemon.strict);
}

int command_check(const Settings *settings, Error *error) {
    AUTO(verdict_free)
    Verdict verdict = {
        .setup = setup_for(COMMAND_CHECK, settings),
        .sources = settings->sources,
        .tika_url = settings->tika_url,
        .metrics_url = settings->metrics_url,
        .typos = settings->typos,
    };
    Settings adopted = *settings;
    if (sources_follow_tika(&settings->sources)) {
        int r = verdict_find_tika(&verdict, error);
        if (r < 0)
            return r;
        settings_adopt(&adopted, &verdict.setup.env);
        verdict.setup.choices = adopted.choices;
        verdict.sources = adopted.sources;
    }
    int r = verdict_reach(&verdict, error);
    if (r < 0)
        return r;
    if (settings->json)
        verdict_print_json(&verdict);
    else
        verdict_print(&verdict);
    return exit_status_of(&verdict.findings, true);
}

static int reset_status(const char *directory, Error *error) {
    AUTO(directory_close) Directory opened = directory_open(directory);
    if (!directory_has_daemon(&opened))
        return unlinkat(opened.fd, SEEN_NAME, 0) < 0 && errno != ENOENT && opened.fd >= 0
                   ? error_system(error, -errno, "cannot remove %s/%s", directory, SEEN_NAME)
                   : 0;
    json_auto_t *before = socket_ask(directory);
    if (!json_object_get(before, "resets")) /* the signal would end an earlier release */
        return error_set(error, -ENOTSUP, "--reset: the sizer on %s does not answer, or is too old", directory);
    pid_t daemon = socket_listener_pid(directory);
    if (daemon <= 0)
        return error_set(error, -ESRCH, "--reset: the sizer runs in another container; run this there");
    if (kill(daemon, SIGUSR2) < 0)
        return error_system(error, -errno, "--reset: cannot signal the sizer; run this as its user");
    for (uint64_t until_ms = clock_now_ms() + RESET_WAIT_MS; clock_now_ms() < until_ms; clock_sleep_ms(RESET_POLL_MS)) {
        json_auto_t *after = socket_ask(directory);
        if (json_number_at(after, "resets") > json_number_at(before, "resets"))
            return 0;
    }
    return error_set(error, -ETIMEDOUT, "--reset: the sizer on %s has not done it yet", directory);
}

int command_status(const Settings *settings, Error *error) {
    const char *directory = settings->daemon.output_dir;
    int r = settings->reset ? reset_status(directory, error) : 0;
    if (r < 0)
        return r;
    json_auto_t *status = socket_ask(directory) ?: status_load(directory) ?: status_of_plan(directory);
    if (!status)
        return error_set(error, -ENOENT, "no sizer runs on %s, and none has left a plan that can be read", directory);
    Error problem = {0};
    if (health_without_parse(settings, status, &problem) < 0) {
        AUTO_FREE char *printable = str_printable(problem.text);
        json_object_set_new(status, "unhealthy", json_string(printable));
    }
    if (settings->json)
        report_json(status);
    else
        report_status(status);
    return status_is_serious(status) ? STATUS_FINDING : STATUS_DONE;
}

int command_metrics(const Settings *settings, Error *error) {
    if (settings->daemon.listen.port)
        return daemon_relay_metrics(settings->daemon.output_dir, &settings->daemon.listen, error);
    json_auto_t *status = socket_ask(settings->daemon.output_dir);
    AUTO(text_free) Text text = render_metrics(status);
    fputs(text.data, stdout);
    return STATUS_DONE;
}
