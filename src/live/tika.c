#include "live/tika.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "output/history.h"
#include "plan/constants.h"

/* The value of a file of ours, at `path` or beside it under `name`, at that time. 0 for any other file. */
static uint64_t value_at(const char *path, const char *name, uint64_t when_ms) {
    AUTO_FREE char *location = path_directory(path);
    AUTO(directory_close)
    Directory directory = {location, open(location, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    AUTO(history_free) History history = history_load(&directory);
    return history_value(&history, &directory, name ?: path_name(path), when_ms);
}

static Jvm measure(const Java *java, const Request *request) {
    AUTO(jvm_options_free) JvmOptions options = {0};
    jvm_options_launch(&options, &java->env, &java->jvm_args);
    uint64_t ours_bytes = options.heap_file ? value_at(options.heap_file, NULL, process_start_ms(&java->process)) : 0;
    return (Jvm){
        .process = java->process,
        .heap_bytes = ours_bytes ?: jvm_heap_bytes(&options.sizes, request->limits.of[MEMORY].usable.amount),
        .cpus = options.sizes.cpus ?: divide_up(request->limits.of[CPU].usable.amount, MILLICORES_PER_CORE),
        .heap_is_set = options.sizes.heap_bytes > 0,
        .heap_is_ours = ours_bytes > 0,
    };
}

/* `beside` is any path in the output directory, as Tika has it. */
static void wire(LiveTika *tika, Shape shape, const char *beside) {
    AUTO_FREE char *path = process_env_path(&tika->java.env, beside);
    tika->wired = true;
    tika->shape = shape;
    tika->next_heap_bytes = value_at(path, argfile_name(shape).text, UINT64_MAX);
}

static void add_fork(LiveTika *tika, const Java *fork, const Request *request) {
    tika->forks = array_grow(tika->forks, tika->fork_count, sizeof *tika->forks);
    tika->forks[tika->fork_count++] = measure(fork, request);
    for (size_t i = 0; i < fork->jvm_args.count; i++) {
        const char *argument = fork->jvm_args.items[i];
        Shape shape = {0};
        if (*argument == '@' && argfile_shape(path_name(argument), &shape))
            wire(tika, shape, argument + 1);
    }
}

/* With no fork to name its argfile, the shape is the one that our config had when the parent read it. */
static void wire_by_config(LiveTika *tika, const Workload *workload) {
    const char *config = java_option(&tika->java, "-c", "--config");
    if (!config || !str_equal(path_name(config), CONFIG_NAME))
        return;
    AUTO_FREE char *path = process_env_path(&tika->java.env, config);
    uint64_t num_clients = value_at(path, ENV_NAME, process_start_ms(&tika->java.process));
    if (num_clients > 0 && num_clients <= MAX_CLIENTS)
        wire(tika, (Shape){workload->mode, workload->pools, num_clients, tika->parent.heap_bytes}, config);
}

LiveTika live_read(const char *root, const ProcessTable *table, const Process *parent, const Request *request) {
    LiveTika tika = {0};
    if (java_read_whole(root, parent, &tika.java) < 0)
        return tika;
    tika.tree = tree_read(root, table, parent);
    tika.parent = measure(&tika.java, request);
    for (size_t i = 0; i < tika.tree.count; i++) {
        AUTO(java_free) Java fork = {0};
        const Member *member = &tika.tree.members[i];
        if (member->part == PART_FORK && java_read_whole(root, &member->process, &fork) == 0)
            add_fork(&tika, &fork, request);
    }

    if (request->workload.mode == MODE_WATCHDOG) {
        tika.wired = tika.parent.heap_is_ours;
        tika.shape = (Shape){MODE_WATCHDOG, 1, request->policy.num_clients ?: 1, WATCHDOG_HEAP_BYTES};
        tika.parent.heap_bytes = WATCHDOG_HEAP_BYTES;
    } else if (tika.fork_count == 0) {
        wire_by_config(&tika, &request->workload);
    }
    return tika;
}

void live_free(LiveTika *tika) {
    tree_free(&tika->tree);
    java_free(&tika->java);
    free(tika->forks);
    *tika = (LiveTika){0};
}

Budget live_budget(const LiveTika *tika, const Request *request) {
    uint64_t clients = tika->wired ? shape_clients(tika->shape) : max_u64(tika->fork_count, 1);
    Budget budget = budget_new(plan_memory_bytes(&request->limits), &request->policy, clients);
    budget_add_parent(&budget, tika->wired ? tika->shape.mode : MODE_PER_CLIENT, tika->parent.heap_bytes);
    for (size_t i = 0; i < tika->fork_count; i++)
        budget_add_forks(&budget, 1, tika->forks[i].heap_bytes);
    if (tika->wired && tika->fork_count < shape_forks(tika->shape))
        budget_add_forks(&budget, shape_forks(tika->shape) - tika->fork_count,
                         tika->next_heap_bytes ?: plan_for_shape(request, tika->shape).fork_heap_bytes);
    return budget;
}

bool live_fork_oversized(const LiveTika *tika, const Jvm *fork) {
    return fork->heap_is_ours && tika->next_heap_bytes > 0 && fork->heap_bytes > tika->next_heap_bytes;
}
