#include <stdio.h>

#include "advice/fixes.h"
#include "advice/review.h"
#include "base/cleanup.h"
#include "plan/budget.h"
#include "plan/constants.h"
#include "plan/elastic.h"
#include "plan/inverse.h"
#include "plan/payload.h"
#include "plan/plan.h"

/* Adds "cpu 4" or "memory 8192 MiB" to a list, if there is an amount. */
static void list_amount(Text *list, Resource resource, uint64_t amount) {
    if (amount)
        text_add(list, "%s%s %s", list->length ? " and " : "", resource_name(resource),
                 (resource == CPU ? label_cpus(amount) : label_mib(amount)).text);
}

/* The same for every command, and so whatever it knows of the guard or of tesseract. */
static uint64_t first_limit_bytes(Request request) {
    uint64_t machine_bytes = round_down(request.limits.of[MEMORY].usable.amount, MIB);
    uint64_t least_bytes = max_u64(round_down(machine_bytes * UNLIMITED_MEMORY_PERCENT / 100, MIB),
                                   min_u64(machine_bytes, FIRST_LIMIT_BYTES));
    request.policy.guard = false;
    request.policy.external_bytes = 0;
    uint64_t working_bytes = smallest_working_limit_bytes(&request, least_bytes, troubles_of(&request));
    return min_u64(working_bytes ?: least_bytes, machine_bytes);
}

static void review_absent_limits(const Request *request, const Plan *plan, Findings *findings) {
    const Limit *cpu = &request->limits.of[CPU];
    const Limit *memory = &request->limits.of[MEMORY];
    if (cpu->state == LIMIT_NONE) {
        AUTO_FREE char *setting = fix_set_limit(request, CPU, plan->millicores);
        findings_raise(findings, FINDING_NO_CPU_LIMIT,
                       str_format("no limits.cpu is set, so Java sees all %s CPUs of the node; sized for %s",
                                  label_cpus(cpu->usable.amount).text, label_cpus(plan->millicores).text),
                       str_format("%s; or pass --cpus %s", setting, label_cpus(plan->millicores).text));
    }
    if (memory->state == LIMIT_NONE) {
        uint64_t limit_bytes = first_limit_bytes(*request);
        AUTO_FREE char *setting = fix_set_limit(request, MEMORY, limit_bytes);
        findings_raise(findings, FINDING_NO_MEMORY_LIMIT,
                       str_format("no limits.memory is set, so Java sees all %s of the node; sized for %s",
                                  label_mib(memory->usable.amount).text, label_mib(plan->memory_bytes).text),
                       str_format("%s; or pass --memory %s", setting, label_quantity(limit_bytes).text));
    }
}

static void review_uncertain_limits(const Limits *limits, Findings *findings) {
    AUTO(text_free) Text unconfirmed = {0};
    AUTO(text_free) Text names = {0};
    AUTO(text_free) Text pending = {0};
    AUTO(text_free) Text shared = {0};
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const Limit *limit = &limits->of[resource];
        if (limit->state == LIMIT_UNCONFIRMED) {
            list_amount(&unconfirmed, resource, limit->reported);
            text_add(&names, "%s%s", names.length ? "," : "", resource_name(resource));
        }
        list_amount(&pending, resource, limit->pending);
        list_amount(&shared, resource, limit->shared ? limit->usable.amount : 0);
    }
    if (unconfirmed.length)
        findings_raise(
            findings, FINDING_LIMIT_UNCONFIRMED,
            str_format("the downward API reports %s, about the node's size, as it does for a limit that is not set; "
                       "treated as no limit",
                       unconfirmed.data),
            str_format("set resources.limits on the Tika container and pass --declared-limits %s, or add --pid auto",
                       names.data));
    if (pending.length)
        findings_raise(
            findings, FINDING_RESIZE_PENDING,
            str_format("a growth to %s is announced but not known to be enforced; the plan stays at the smaller limit",
                       pending.data),
            str_format("if this lasts, see the pod's PodResizePending condition; a sizer with --downward-dir alone "
                       "never grows"));
    if (shared.length)
        findings_raise(
            findings, FINDING_SHARED_LIMIT,
            str_format("the limit of %s is the whole pod's, so the other containers draw on it too", shared.data),
            str_format("set resources.limits on the Tika container itself"));
}

Label describe_memory_limit(const Request *request) {
    Label label;
    snprintf(label.text, sizeof label.text,
             request->limits.of[MEMORY].state == LIMIT_SET ? "the limit is %.16s"
                                                           : "with no limit the plan is for %.16s",
             label_mib(plan_memory_bytes(request)).text);
    return label;
}

void review_cores(const Plan *plan, Shape shape, const char *fix, Findings *findings) {
    if (cores_wanted(shape) > plan->cores)
        findings_raise(findings, FINDING_OVER_PROVISIONED,
                       str_format("%s clients and the parent need %s cores, and have %s",
                                  label_number(shape_clients(shape)).text, label_number(cores_wanted(shape)).text,
                                  label_number(plan->cores).text),
                       str_format("%s", fix));
}

static void review_one_core(const Request *request, const Plan *plan, Findings *findings) {
    const Limit *cpu = &request->limits.of[CPU];
    if (plan->cores >= MIN_FORK_CORES)
        return;
    bool limited = cpu->state == LIMIT_SET && cpu->usable.source != SOURCE_MACHINE;
    AUTO_FREE char *cause =
        str_format(limited ? "a CPU limit of %s" : "%s usable CPU", label_cpus(plan->millicores).text);
    AUTO_FREE char *setting = fix_set_limit(request, CPU, (uint64_t)MIN_FORK_CORES * MILLICORES_PER_CORE);
    findings_raise(findings, FINDING_TOO_FEW_CORES,
                   str_format("with %s, parsing, garbage collection and the heartbeat share one core", cause),
                   str_format("%s", limited ? setting : "run Tika where it can use 2 or more CPUs"));
}

/* The plan itself says what the usual limit means. One that the user has chosen should hold. */
static void review_parent(const Request *request, const Plan *plan, Findings *findings) {
    uint64_t holds_bytes = payload_held_bytes(plan->parent_ceiling_bytes);
    uint64_t users_bytes = request->workload.max_payload_bytes;
    if (users_bytes <= holds_bytes || users_bytes == payload_usual_limit_bytes(plan))
        return;
    Request trial = *request;
    trial.policy.parent_heap_bytes = payload_heap_bytes(users_bytes);
    AUTO(text_free) Text fix = {0};
    text_add(&fix, "set pipes.maxIpcPayloadBytes to %s", label_number(holds_bytes).text);
    if (!troubles_of(&trial))
        text_add(&fix, "; or pass --parent-heap %s", label_quantity(trial.policy.parent_heap_bytes).text);
    findings_raise(
        findings, FINDING_SMALL_PARENT_HEAP,
        str_format("the parent's heap of %s holds a result of up to %s, but pipes.maxIpcPayloadBytes allows %s",
                   label_mib(plan->parent_ceiling_bytes).text, label_mib(holds_bytes).text,
                   label_mib(users_bytes).text),
        str_format("%s", fix.data));
}

static void review_surroundings(const Request *request, const Plan *plan, Findings *findings) {
    review_absent_limits(request, plan, findings);
    review_uncertain_limits(&request->limits, findings);
    review_one_core(request, plan, findings);
    review_parent(request, plan, findings);
}

/* What it takes to pass the limit, as a new string. */
static char *describe_risk(const Plan *plan) {
    uint64_t fork_bytes = plan->fork_heap_bytes + budget_fork_overhead_bytes(&plan->budget, plan->fork_heap_bytes);
    uint64_t room_bytes = plan->memory_bytes - min_u64(plan->budget.external_bytes, plan->memory_bytes);
    if (plan->fits)
        return str_format("the risk is low, as it still fits with every heap full");
    for (uint64_t full = 0; full <= plan->forks; full++) {
        uint64_t held_bytes = full * fork_bytes + elastic_quiet_bytes(plan->shape, plan->forks - full);
        if (held_bytes > room_bytes && full == 0)
            return str_format("the risk is high, as ordinary documents can get it killed");
        if (held_bytes > room_bytes)
            return str_format("the risk is high, as %s%s can get it killed", label_count(full, "large document").text,
                              full > 1 ? " at once" : "");
    }
    return str_format("the risk is moderate, as a kill takes %s", MODES[plan->shape.mode].parent_relays
                                                                      ? "a full heap in every fork and in the parent"
                                                                      : "a full heap, and more beside it");
}

static void review_budget(const Plan *plan, uint64_t needed_bytes, const char *fix, Findings *findings) {
    uint64_t heaps_bytes = plan->budget.heaps_bytes;
    AUTO_FREE char *risk = describe_risk(plan);
    if (!plan->fits)
        findings_raise(findings, FINDING_DOES_NOT_FIT,
                       str_format("with every heap full Tika needs %s, and has %s; %s", label_mib(needed_bytes).text,
                                  label_mib(plan->memory_bytes).text, risk),
                       str_format("%s", fix));
    if (!budget_heaps_keep_share(&plan->budget))
        findings_raise(findings, FINDING_HEAP_OVERCOMMIT,
                       str_format("the heaps alone add up to %s, which is %s%% of %s; Tika advises at most 75%%; %s",
                                  label_mib(heaps_bytes).text,
                                  label_number(divide_up(heaps_bytes / KIB * 100, plan->memory_bytes / KIB ?: 1)).text,
                                  label_mib(plan->memory_bytes).text, risk),
                       str_format("%s", fix));
}

static void review_heap(const Plan *plan, uint64_t least_bytes, const char *fix, Findings *findings) {
    if (plan_client_ceiling_bytes(plan) < least_bytes)
        findings_raise(findings, FINDING_SMALL_HEAP,
                       str_format("each client has %s of heap; under %s, %s documents fail",
                                  label_mib(plan_client_ceiling_bytes(plan)).text, label_mib(least_bytes).text,
                                  least_bytes <= HEAP_FLOOR_BYTES ? "ordinary" : "large"),
                       str_format("%s", fix));
}

/* A heap that we had to cut below the floor understates the need. */
static uint64_t needed_bytes(const Request *request, const Plan *plan) {
    if (heap_is_users(request) || plan->fits)
        return plan->budget.total_bytes;
    return smallest_working_limit_bytes(request, plan->memory_bytes, ~(Troubles)TROUBLE_NO_FIT)
               ?: plan->budget.total_bytes;
}

static void review_memory(const Request *request, const Plan *plan, Troubles troubles, Findings *findings) {
    AUTO_FREE char *fix = fix_memory(request);
    if (!plan->elastic)
        review_budget(plan, needed_bytes(request, plan), fix, findings);
    else if (troubles & TROUBLE_NO_FIT)
        findings_raise(findings, FINDING_DOES_NOT_FIT,
                       str_format("for ordinary documents Tika needs %s, and has %s; the guard may end their forks",
                                  label_mib(elastic_ordinary_bytes(&request->policy, plan->sized)).text,
                                  label_mib(plan->trip_bytes).text),
                       str_format("%s", fix));
    if (troubles & TROUBLE_SMALL_HEAP)
        review_heap(plan, least_heap_bytes(request), fix, findings);
}

static void review_request(const Limits *limits, Findings *findings) {
    const Limit *memory = &limits->of[MEMORY];
    if (limits->request_bytes && limits->request_bytes < memory->usable.amount && memory->state == LIMIT_SET)
        findings_raise(findings, FINDING_REQUEST_BELOW_LIMIT,
                       str_format("the memory request is %s, and elastic heaps may use all of %s; a node that runs "
                                  "short evicts such a pod first",
                                  label_mib(limits->request_bytes).text, label_mib(memory->usable.amount).text),
                       str_format("set resources.requests.memory to %s", label_quantity(memory->usable.amount).text));
}

void review_plan(const Request *request, const Plan *plan, Findings *findings) {
    Troubles troubles = troubles_of_plan(request, plan);
    review_surroundings(request, plan, findings);
    if (troubles & TROUBLES_OF_MEMORY)
        review_memory(request, plan, troubles, findings);
    if (troubles & TROUBLE_CORES) {
        AUTO_FREE char *fix = fix_cores(request);
        review_cores(plan, plan->shape, fix, findings);
    }
    if (plan->elastic)
        review_request(&request->limits, findings);
}

void review_unaided(const Request *request, const Plan *plan, Findings *findings) {
    AUTO_FREE char *fix = fix_unaided(request);
    AUTO_FREE char *cores = fix_set_limit(request, CPU, cores_wanted(plan->shape) * MILLICORES_PER_CORE);
    AUTO_FREE char *fewer =
        str_format("%s, and keep pipes.numClients at %s", cores, label_number(plan->shape.num_clients).text);
    review_surroundings(request, plan, findings);
    review_cores(plan, plan->shape, fewer, findings);
    review_budget(plan, plan->budget.total_bytes, fix, findings);
    review_heap(plan, HEAP_FLOOR_BYTES, fix, findings);
}

void review_guarded(const Request *request, const Plan *plan, Findings *findings) {
    Plan ours = *plan;
    ours.bound_by = BOUND_BY_CPU;
    ours.elastic = true;
    review_plan(request, &ours, findings);
}

void review_suggestion(const Request *as_given, Shape shape, uint64_t heap_bytes, Findings *findings) {
    Label heap = label_quantity(heap_bytes);
    if (!shape_equal(plan_make(as_given).shape, shape))
        findings_raise(
            findings, FINDING_SETTING_NEEDED,
            str_format("at these limits the sizer would by default choose fewer clients with more than %s each",
                       label_mib(heap_bytes).text),
            str_format("run it with --min-heap %s, or set TIKA_SIZER_MIN_HEAP=%s", heap.text, heap.text));
}
