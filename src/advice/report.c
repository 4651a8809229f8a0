#include "advice/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/json.h"
#include "base/quantity.h"
#include "plan/budget.h"
#include "plan/inverse.h"
#include "plan/payload.h"
#include "plan/plan.h"

enum { BAR_WIDTH = 30 };

static bool in_colour(void) {
    return isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") && !str_equal(getenv("TERM") ?: "", "dumb");
}

void print_styled(Style style, const char *text) {
    if (style != PLAIN && in_colour())
        printf("\033[%dm%s\033[0m", style, text);
    else
        fputs(text, stdout);
}

void report_heading(const char *heading) {
    putchar('\n');
    print_styled(BOLD, heading);
    putchar('\n');
}

Label label_of_part(const char *jvm, const char *part) {
    Label label;
    snprintf(label.text, sizeof label.text, "%s %s", jvm, part);
    return label;
}

static void print_limit(const char *name, const char *planned, const char *usable, const Limit *limit) {
    AUTO_FREE char *origin = str_printable(limit->usable.origin);
    printf("  %-8s%-12s", name, planned);
    if (limit->state != LIMIT_SET) {
        print_styled(YELLOW, limit->state == LIMIT_NONE ? "no limit" : "limit unconfirmed");
        printf("; %s usable, from ", usable);
    }
    printf("%s: ", source_name(limit->usable.source));
    print_styled(DIM, origin);
    putchar('\n');
}

void report_limits(const Limits *limits, const Plan *plan) {
    const Limit *cpu = &limits->of[CPU];
    const Limit *memory = &limits->of[MEMORY];
    print_styled(BOLD, "Limits");
    putchar('\n');
    print_limit("CPUs", label_cpus(plan->millicores).text, label_cpus(cpu->usable.amount).text, cpu);
    print_limit("memory", label_mib(plan->memory_bytes).text, label_mib(memory->usable.amount).text, memory);
}

static void print_bound(const Request *request, const Plan *plan) {
    uint64_t next = plan->shape.num_clients + 1;
    if (!MODES[plan->shape.mode].has_pool) {
        printf("  Tika 3 has no pool: one server parses every request%s\n", plan->forks > 1 ? " to its port" : "");
    } else if (plan->bound_by == BOUND_BY_USER) {
        printf("  the count is set by %s\n", request->policy.num_clients     ? "--num-clients"
                                             : request->workload.num_clients ? "the config's numClients"
                                                                             : "--max-clients");
    } else if (plan_shares_behind_gate(plan) && plan->bound_by == BOUND_BY_CPU) {
        puts("  bound by CPU: a shared fork has a client for each");
    } else if (plan->bound_by == BOUND_BY_CPU) {
        printf("  bound by CPU: numClients=%s needs %s cores\n", label_number(next).text,
               label_number(plan_cores_needed(request, next)).text);
    } else {
        uint64_t needed_bytes = plan_shares_behind_gate(plan) ? plan_sharing_bytes(&request->policy, next)
                                                              : smallest_memory_bytes(request, next, 0);
        printf("  bound by memory: numClients=%s %s%s\n", label_number(next).text,
               needed_bytes ? "needs a limit of " : "would leave each client too little heap",
               needed_bytes ? label_quantity(needed_bytes).text : "");
    }
}

static void print_why_shared(const Request *request, const Plan *plan) {
    if (!request->policy.gate || request->workload.mode != MODE_PER_CLIENT)
        return;
    if (plan->shape.mode == MODE_SHARED)
        puts("  the fork is shared, as these limits suit only one; --shared-server=false keeps forks separate");
    else if (!request->policy.shared_server || plan->bound_by == BOUND_BY_USER || !plan->elastic)
        puts("  no fork is shared, because of your options or your config");
    else
        puts("  no fork is shared, as these limits suit several");
}

static void print_largest_result(const Plan *plan) {
    uint64_t bytes = payload_largest_result_bytes(plan);
    if (bytes == plan->max_payload_bytes)
        printf("  the largest result is %s; a larger one gets a 413\n", label_mib(bytes).text);
    else
        printf("  the largest result is %s; a larger one may get a 500, and above %s gets a 413\n",
               label_mib(bytes).text, label_mib(plan->max_payload_bytes).text);
}

static void print_guard(const Plan *plan) {
    Mode mode = plan->shape.mode;
    report_heading("Guard");
    printf("  %-10s%14s%14s\n", "", "assured heap", "ceiling");
    printf("  %-10s%14s%14s\n", fork_noun(mode), label_mib(plan->fork_heap_bytes).text,
           label_mib(plan->fork_ceiling_bytes).text);
    if (plan->shape.parent_heap_bytes)
        printf("  %-10s%14s%14s\n", parent_noun(mode), label_mib(plan->shape.parent_heap_bytes).text,
               label_mib(plan->parent_ceiling_bytes).text);
    printf("  trip line: one process is ended when %s are in use\n", label_mib(plan->trip_bytes).text);
}

static void print_forks(const Plan *plan) {
    printf("  %s%s with %s%s of heap and %s", label_count(plan->forks, fork_noun(plan->shape.mode)).text,
           plan->forks > 1 ? ", each" : "", plan->fork_ceiling_bytes > plan->fork_heap_bytes ? "up to " : "",
           label_mib(plan->fork_ceiling_bytes).text, label_count(plan->fork_cpus, "CPU").text);
    if (plan->shape.mode == MODE_SHARED)
        printf(", shared by %s", label_count(plan->shape.num_clients, "client").text);
    if (plan->shape.pools > 1 && MODES[plan->shape.mode].has_pool)
        printf(", in %s", label_count(plan->shape.pools, "pool").text);
    putchar('\n');
}

void report_forks(const Request *request, const Plan *plan) {
    report_heading(!plan->trip_bytes ? "Plan with fixed heaps and no guard, as `tika-sizer write` runs Tika"
                   : plan->elastic   ? "Plan with the guard, as `tika-sizer java ...` runs Tika"
                                     : "Plan with the guard and fixed heaps");
    print_forks(plan);
    print_bound(request, plan);
    print_why_shared(request, plan);
    if (plan->max_payload_bytes)
        print_largest_result(plan);
    if (plan->trip_bytes)
        print_guard(plan);
}

void report_exec(const Setup *setup, const Limits *limits) {
    if (setup->choices.policy.guard)
        return;
    Setup guarded = *setup;
    guarded.choices.policy.guard = true;
    Request request = setup_request(&guarded, limits, false);
    Plan plan = plan_make(&request);
    report_heading("With `tika-sizer java ...`, which adds the guard, you would get");
    print_forks(&plan);
    puts(troubles_of_plan(&request, &plan) & TROUBLES_OF_MEMORY ? "  the memory is too small for that"
                                                                : "  that fits in this memory");
    puts("  `tika-sizer plan --guard` with the same options shows that plan in full");
}

static void print_row(const char *name, uint64_t count, uint64_t each_bytes, const Plan *plan, Style style) {
    uint64_t bytes = count * each_bytes;
    if (bytes == 0)
        return;
    uint64_t scale_kib = max_u64(plan->memory_bytes, plan->budget.total_bytes) / KIB;
    uint64_t filled = max_u64(1, (bytes / KIB * BAR_WIDTH + scale_kib / 2) / scale_kib);
    AUTO_FREE char *parts =
        count > 1 ? str_format("%s x %s", label_number(count).text, label_number(each_bytes / MIB).text) : NULL;
    printf("  %-17s%11s%12s%5s%%  ", name, parts ?: "", label_mib(bytes).text,
           label_number((uint64_t)((double)bytes * 100 / (double)max_u64(plan->memory_bytes, 1) + 0.5)).text);
    AUTO(text_free) Text bar = {0};
    for (uint64_t i = 0; i < filled; i++)
        text_add(&bar, "%s", in_colour() ? "█" : "#");
    print_styled(style, bar.data);
    putchar('\n');
}

void report_budget(const Plan *plan) {
    uint64_t clients = shape_clients(plan->sized);
    const char *fork = fork_noun(plan->shape.mode);
    const char *parent = parent_noun(plan->shape.mode);
    report_heading(plan_stretches(plan) ? "Memory, with every assured heap full" : "Memory, with every heap full");
    print_row(label_of_part(fork, "heap").text, plan->forks, plan->fork_heap_bytes, plan, CYAN);
    print_row(label_of_part(fork, "overhead").text, plan->forks,
              budget_fork_overhead_bytes(&plan->budget, plan->fork_heap_bytes), plan, DIM);
    print_row(label_of_part(parent, "heap").text, 1, plan->shape.parent_heap_bytes, plan, CYAN);
    print_row(label_of_part(parent, "overhead").text, 1, plan->budget.parent_overhead_bytes, plan, DIM);
    print_row("child processes", clients, plan->budget.external_bytes / clients, plan, DIM);
    print_row("reserve", 1, plan->budget.reserve_bytes, plan, DIM);
    print_row("total", 1, plan->budget.total_bytes, plan, plan->fits ? GREEN : RED);
}

void print_string(const json_t *string) {
    AUTO_FREE char *safe = str_printable(json_string_value(string) ?: "");
    fputs(safe, stdout);
}

void report_findings(const char *heading, const json_t *findings) {
    report_heading(heading);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        Level level = LEVEL_NOTICE;
        while (level < LEVEL_ERROR && !str_equal(json_string_at(finding, "level"), level_name(level)))
            level++;
        fputs("  ", stdout);
        print_styled(level == LEVEL_NOTICE ? CYAN : level == LEVEL_WARNING ? YELLOW : RED, level_name(level));
        fputs(": ", stdout);
        print_string(json_object_get(finding, "code"));
        fputs(": ", stdout);
        print_string(json_object_get(finding, "message"));
        fputs("\n    fix: ", stdout);
        print_string(json_object_get(finding, "fix"));
        putchar('\n');
    }
    if (!json_array_size(findings))
        puts("  none");
}

void report_json(json_t *document) {
    AUTO(text_free) Text text = {0};
    json_text_add(&text, document);
    fputs(text.data, stdout);
}

void report_settings(const Plan *plan) {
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
