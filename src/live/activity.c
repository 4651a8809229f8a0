#include "live/activity.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

/* An idle JVM's timers now and then add up to a tick or two. */
enum { QUIET_TICKS = 2 };

/* The launcher's thread only waits. Java's main thread is the next, and /proc lists threads as they were started. */
static uint64_t main_thread_wakeups(const char *root, pid_t pid) {
    AUTO(strings_free) Strings threads = process_list(root, pid, "task");
    AUTO_FREE char *directory = str_format("%s/proc/%d/task/%s", root, pid, threads.count > 1 ? threads.items[1] : "0");
    AUTO(text_free) Text status = {0};
    file_read_small(directory, "status", &status);
    return line_number(text_str(&status), "voluntary_ctxt_switches:", 0);
}

Activity activity_sample(const char *root, const Tree *tree, const Process *fork) {
    Activity activity = {.process = *fork, .wakeups = main_thread_wakeups(root, fork->pid)};
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].fork_pid == fork->pid)
            activity.cpu_ticks += tree->members[i].process.cpu_ticks;
    return activity;
}

bool activity_quiet(const Activity *before, const Activity *after) {
    return after->cpu_ticks <= before->cpu_ticks + QUIET_TICKS;
}

bool activity_idle(const Activity *before, const Activity *after) {
    return activity_quiet(before, after) && after->wakeups == before->wakeups;
}

static Tree tree_now(const char *root, const Process *parent) {
    AUTO(process_table_free) ProcessTable table = process_table_read(root);
    return tree_read(root, &table, parent);
}

bool activity_of_all_forks(const char *root, const Process *parent,
                           bool (*passes)(const Activity *, const Activity *)) {
    AUTO(tree_free) Tree before = tree_now(root, parent);
    AUTO_FREE Activity *samples = NULL;
    for (size_t i = 0; i < before.count; i++) {
        samples = array_grow(samples, i, sizeof *samples);
        samples[i] = activity_sample(root, &before, &before.members[i].process);
    }
    clock_sleep_ms(ACTIVITY_SAMPLE_MS);

    AUTO(tree_free) Tree after = tree_now(root, parent);
    for (const Member *fork = after.members; fork < after.members + after.count; fork++) {
        if (fork->part != PART_FORK)
            continue;
        const Member *earlier = tree_find(&before, fork->process.pid);
        Activity now = activity_sample(root, &after, &fork->process);
        if (!earlier || !passes(&samples[earlier - before.members], &now))
            return false;
    }
    return true;
}

bool activity_worked(const Activity *before, const Activity *after, bool one_client, uint64_t gap_ms) {
    if (one_client)
        return after->wakeups != before->wakeups;
    /* A tick is 10 ms, so this is a twentieth of a CPU. */
    return after->cpu_ticks > before->cpu_ticks + QUIET_TICKS + gap_ms / 200;
}

bool activity_has_begun(const char *root, const Process *fork) {
    AUTO(strings_free) Strings threads = process_list(root, fork->pid, "task");
    for (size_t i = threads.count; i-- > 0;) {
        AUTO_FREE char *directory = str_format("%s/proc/%d/task/%s", root, fork->pid, threads.items[i]);
        AUTO(text_free) Text name = {0};
        file_read_small(directory, "comm", &name);
        if (str_after(text_str(&name), "pool-") || str_after(text_str(&name), "qtp"))
            return true;
    }
    return false;
}
