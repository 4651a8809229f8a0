#include "tika/unaided.h"

#include "base/cleanup.h"
#include "plan/constants.h"
#include "plan/elastic.h"
#include "plan/payload.h"
#include "plan/plan.h"
#include "tika/jvm_options.h"

/* Tika looks at the entries as written: not into an argfile, and not at the environment. */
static bool has_literal(const Strings *arguments, const char *prefix) {
    for (size_t i = 0; i < arguments->count; i++)
        if (str_after(arguments->items[i], prefix))
            return true;
    return false;
}

/* Each pool divides the host by its own count, as if it were alone. */
static void inject(const TikaFacts *tika, uint64_t cores, uint64_t num_clients, Strings *arguments) {
    bool has_heap = has_literal(arguments, "-Xmx") || has_literal(arguments, "-XX:MaxRAMPercentage") ||
                    has_literal(arguments, "-XX:MaxRAMFraction");
    if (!has_heap && tika->injects_heap)
        strings_add(arguments, "-XX:MaxRAMPercentage=%ju", (uintmax_t)unaided_fork_heap_percent(num_clients));

    uint64_t slice = cores_beside_parent(cores) / num_clients;
    bool skips = (!tika->caps_small_slice && slice < MIN_FORK_CORES) || (!tika->caps_lone_fork && num_clients == 1);
    if (!has_literal(arguments, "-XX:ActiveProcessorCount=") && !skips)
        strings_add(arguments, "-XX:ActiveProcessorCount=%ju", (uintmax_t)max_u64(slice, MIN_FORK_CORES));
}

static JvmSizes launch_sizes(const ProcessEnv *env, const Strings *arguments) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, env, arguments);
    return options.sizes;
}

Plan unaided_plan(const Request *request, const Launch *launch, Strings *fork_args) {
    const Workload *workload = &request->workload;
    const TikaFacts *tika = &TIKAS[launch->version];
    Plan plan = {.millicores = request->limits.of[CPU].usable.amount,
                 .memory_bytes = request->limits.of[MEMORY].usable.amount};
    plan.cores = divide_up(plan.millicores, MILLICORES_PER_CORE);

    JvmSizes parent = launch_sizes(launch->env, launch->parent_args);
    uint64_t host_cores = parent.cpus ?: plan.cores;
    plan.bound_by = workload->num_clients ? BOUND_BY_USER : BOUND_BY_CPU;
    plan.shape = (Shape){
        .mode = workload->mode,
        .pools = workload->pools,
        .num_clients = workload->num_clients ?: tika->default_clients ?: unaided_clients(host_cores),
        .parent_heap_bytes = MODES[workload->mode].parent_relays ? jvm_heap_bytes(&parent, plan.memory_bytes) : watchdog_heap_bytes(workload),
    };

    strings_add_all(fork_args, workload->no_watchdog ? launch->parent_args : &launch->config->resolved_jvm_args);
    if (workload->mode == MODE_PER_CLIENT)
        inject(tika, host_cores, plan.shape.num_clients, fork_args);

    JvmSizes fork = launch_sizes(launch->env, fork_args);
    plan.fork_heap_bytes = jvm_heap_bytes(&fork, plan.memory_bytes);
    plan.fork_cpus = fork.cpus ?: plan.cores;
    plan.fork_ceiling_bytes = plan.fork_heap_bytes;
    plan.parent_ceiling_bytes = plan.shape.parent_heap_bytes;
    if (workload->has_payload_limits)
        plan.max_payload_bytes = workload->max_payload_bytes ?: DEFAULT_PAYLOAD_BYTES;
    plan_account(&plan, &request->policy);
    return plan;
}
