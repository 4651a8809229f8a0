#include "live/running.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "output/history.h"
#include "plan/constants.h"

int running_read_java(const char *root, const Process *process, Java *java) {
    int r = java_read(root, process, java);
    if (r == 0)
        process_strings(root, process->pid, "environ", &java->env.variables);
    return r;
}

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
static void wire(Running *running, Shape shape, const char *beside) {
    AUTO_FREE char *path = process_env_path(&running->tika.env, beside);
    running->wired = true;
    running->shape = shape;
    running->next_heap_bytes = value_at(path, argfile_name(shape).text, UINT64_MAX);
}

static void add_fork(Running *running, const Java *fork, const Request *request) {
    running->forks = array_grow(running->forks, running->fork_count, sizeof *running->forks);
    running->forks[running->fork_count++] = measure(fork, request);
    for (size_t i = 0; i < fork->jvm_args.count; i++) {
        const char *argument = fork->jvm_args.items[i];
        Shape shape = {0};
        if (*argument == '@' && argfile_shape(path_name(argument), &shape))
            wire(running, shape, argument + 1);
    }
}

/* With no fork to name its argfile, the shape is the one that our config had when the parent read it. */
static void wire_by_config(Running *running, const Workload *workload) {
    const char *config = java_option(&running->tika, "-c", "--config");
    if (!config || !str_equal(path_name(config), CONFIG_NAME))
        return;
    AUTO_FREE char *path = process_env_path(&running->tika.env, config);
    uint64_t num_clients = value_at(path, ENV_NAME, process_start_ms(&running->tika.process));
    if (num_clients > 0 && num_clients <= MAX_CLIENTS)
        wire(running, (Shape){workload->mode, workload->pools, num_clients, running->parent.heap_bytes}, config);
}

void running_read(const char *root, const Process *tika, const Request *request, Running *running) {
    if (running_read_java(root, tika, &running->tika) < 0)
        return;
    running->parent = measure(&running->tika, request);

    AUTO(process_table_free) ProcessTable processes = process_table_read(root);
    for (size_t i = 0; i < processes.count; i++) {
        AUTO(java_free) Java child = {0};
        if (processes.items[i].parent_pid == tika->pid && running_read_java(root, &processes.items[i], &child) == 0 &&
            (child.role == ROLE_FORK || (child.role == ROLE_SERVER && running->tika.role != ROLE_SERVER)))
            add_fork(running, &child, request);
    }

    if (request->workload.mode == MODE_WATCHDOG) {
        running->wired = running->parent.heap_is_ours;
        running->shape = (Shape){MODE_WATCHDOG, 1, request->policy.num_clients ?: 1, WATCHDOG_HEAP_BYTES};
        running->parent.heap_bytes = WATCHDOG_HEAP_BYTES;
    } else if (running->fork_count == 0) {
        wire_by_config(running, &request->workload);
    }
}

void running_free(Running *running) {
    java_free(&running->tika);
    free(running->forks);
    *running = (Running){0};
}

bool running_fork_oversized(const Running *running, const Jvm *fork) {
    return fork->heap_is_ours && running->next_heap_bytes > 0 && fork->heap_bytes > running->next_heap_bytes;
}
