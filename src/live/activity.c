#include "live/activity.h"

#include <dirent.h>

#include "base/cleanup.h"
#include "base/file.h"

/* An idle JVM's timers now and then add up to a tick or two. */
enum { QUIET_TICKS = 2 };

/* The launcher's thread only waits. Java's main thread is the next, and /proc lists threads as they were started. */
static uint64_t main_thread_wakeups(const char *root, pid_t pid) {
    AUTO_FREE char *tasks = str_format("%s/proc/%d/task", root, pid);
    AUTO(text_free) Text status = {0};
    DIR *directory = opendir(tasks);
    int seen = 0;
    for (struct dirent *entry = NULL; directory && seen < 2 && (entry = readdir(directory));) {
        AUTO_FREE char *name = str_format("%s/status", entry->d_name);
        if (entry->d_name[0] != '.' && ++seen == 2)
            file_read_small(tasks, name, &status);
    }
    if (directory)
        closedir(directory);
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
