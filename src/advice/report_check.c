#include <stdio.h>

#include "advice/check.h"
#include "advice/plan_json.h"
#include "advice/report.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/quantity.h"
#include "plan/plan.h"

static void print_row(const char *name, Label tikas, Label ours) {
    printf("  %-20s%14s%14s\n", name, tikas.text, ours.text);
}

static void print_comparison(const Verdict *verdict) {
    const Plan *tikas = &verdict->tikas;
    const Plan *ours = &verdict->sized.plan;
    AUTO_FREE char *heading =
        str_format("Tika %s, beside the plan of %s", TIKAS[verdict->setup.choices.version.value].name,
                   ours->trip_bytes ? "`tika-sizer java ...`" : "`tika-sizer write`");
    report_heading(heading);
    print_row("", live_runs(&verdict->running) ? (Label){"running"} : (Label){"unaided"},
              ours->elastic ? (Label){"guarded"} : (Label){"fixed heaps"});
    print_row("numClients", label_number(tikas->shape.num_clients), label_number(ours->shape.num_clients));
    const char *parent = parent_noun(ours->shape.mode);
    AUTO_FREE char *forks = str_format("%ss", fork_noun(ours->shape.mode));
    print_row(forks, label_number(tikas->forks), label_number(ours->forks));
    print_row("CPUs for each", label_number(tikas->fork_cpus), label_number(ours->fork_cpus));
    print_row("heap for each", label_mib(tikas->fork_heap_bytes), label_mib(ours->fork_heap_bytes));
    print_row(label_of_part(parent, "heap").text, label_mib(tikas->shape.parent_heap_bytes),
              label_mib(ours->shape.parent_heap_bytes));
    if (plan_stretches(tikas) || plan_stretches(ours)) {
        print_row("ceiling for each", label_mib(tikas->fork_ceiling_bytes), label_mib(ours->fork_ceiling_bytes));
        print_row(label_of_part(parent, "ceiling").text, label_mib(tikas->parent_ceiling_bytes),
                  label_mib(ours->parent_ceiling_bytes));
    }
    print_row("with every heap full", label_mib(tikas->budget.total_bytes), label_mib(ours->budget.total_bytes));
    print_row("fits", tikas->fits ? (Label){"yes"} : (Label){"no"}, ours->fits ? (Label){"yes"} : (Label){"no"});
}

static void print_jvm(const char *role, const Jvm *jvm) {
    printf("  %-6s %-9dheap up to %-12s%s resident\n", role, jvm->process.pid, label_mib(jvm->heap_bytes).text,
           label_mib(jvm->process.resident_bytes).text);
}

static void print_running(const Verdict *verdict) {
    const LiveTika *tika = &verdict->running;
    const Usage *usage = &verdict->usage;
    report_heading("Running now");
    if (tika->parent.heap_bytes)
        print_jvm(parent_noun(tika->shape.mode), &tika->parent);
    for (size_t i = 0; i < tika->fork_count; i++)
        print_jvm(fork_noun(tika->shape.mode), &tika->forks[i]);
    if (tika->fork_count == 0)
        puts(MODES[tika->shape.mode].has_pool ? "  no fork: Tika starts them on demand"
                                              : "  no server: the watchdog is starting one");
    if (verdict->guard.guarding)
        printf("  guard: live, with %s heaps; it acts at %s\n", verdict->guard.elastic ? "elastic" : "fixed",
               label_mib(verdict->tikas.trip_bytes).text);
    printf("  cgroup: %s", label_mib(usage->memory_bytes).text);
    if (verdict->sized.request.limits.of[MEMORY].state == LIMIT_SET)
        printf(" of %s", label_mib(verdict->tikas.memory_bytes).text);
    printf(" in use, page cache included; %s; throttled in %s of %s\n", label_count(usage->oom_kills, "OOM kill").text,
           label_number(usage->throttled_periods).text, label_count(usage->periods, "period").text);
}

static void print_metrics(const Verdict *verdict) {
    const TikaMetrics *metrics = &verdict->metrics;
    report_heading("Metrics");
    if (!verdict->has_metrics) {
        puts("  none read: they need server.metricsPort, from Tika 4.1 on");
        return;
    }
    printf("  %s of %s busy; %s answered 429\n  restarts: %s out of memory, %s timed out, %s crashed\n",
           label_number(metrics->busy_workers).text, label_count(metrics->workers, "worker").text,
           label_count(metrics->rejected_busy, "request").text, label_number(metrics->restarts_oom).text,
           label_number(metrics->restarts_timeout).text, label_number(metrics->restarts_crash).text);
}

void verdict_print(const Verdict *verdict) {
    report_limits(&verdict->sized.request.limits, &verdict->tikas);
    print_comparison(verdict);
    if (live_runs(&verdict->running))
        print_running(verdict);
    if (verdict->tika_url || verdict->metrics_url)
        print_metrics(verdict);
    json_auto_t *findings = findings_to_json(&verdict->findings);
    report_findings(live_runs(&verdict->running) ? "Findings about the running Tika"
                                                 : "Findings about Tika without the sizer",
                    findings);
    report_exec(&verdict->setup, &verdict->sized.request.limits);
}

static json_t *jvm_to_json(const Jvm *jvm) {
    return json_pack("{si so so}", "pid", jvm->process.pid, "heapBytes", json_unsigned(jvm->heap_bytes),
                     "residentBytes", json_unsigned(jvm->process.resident_bytes));
}

/* clang-format off */
static json_t *running_to_json(const LiveTika *tika, const Usage *usage) {
    json_t *forks = json_array();
    for (size_t i = 0; i < tika->fork_count; i++)
        json_array_append_new(forks, jvm_to_json(&tika->forks[i]));
    return json_pack("{sb so so so so so so}",
        "wired", tika->wired,
        "parent", jvm_to_json(&tika->parent),
        "forks", forks,
        "memoryBytes", json_unsigned(usage->memory_bytes),
        "oomKills", json_unsigned(usage->oom_kills),
        "periods", json_unsigned(usage->periods),
        "throttledPeriods", json_unsigned(usage->throttled_periods));
}

static json_t *metrics_to_json(const TikaMetrics *metrics) {
    return json_pack("{so so so s{so so so}}",
        "workers", json_unsigned(metrics->workers),
        "busyWorkers", json_unsigned(metrics->busy_workers),
        "rejectedBusy", json_unsigned(metrics->rejected_busy),
        "restarts",
            "oom", json_unsigned(metrics->restarts_oom),
            "timeout", json_unsigned(metrics->restarts_timeout),
            "crash", json_unsigned(metrics->restarts_crash));
}
/* clang-format on */

void verdict_print_json(const Verdict *verdict) {
    const Limits *limits = &verdict->sized.request.limits;
    json_auto_t *document =
        sizes_to_json(&verdict->tikas, limits, &verdict->findings, &verdict->fork_args, &(Strings){0});
    json_object_set_new(document, "tikaVersion", json_string(TIKAS[verdict->setup.choices.version.value].name));
    json_object_set_new(document, "sized", plan_to_json(&verdict->sized, &verdict->setup.config, NULL));
    if (live_runs(&verdict->running))
        json_object_set_new(document, "running", running_to_json(&verdict->running, &verdict->usage));
    if (verdict->has_metrics)
        json_object_set_new(document, "metrics", metrics_to_json(&verdict->metrics));
    report_json(document);
}
