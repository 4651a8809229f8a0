#include "guard/kill.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/loop.h"
#include "guard/victim.h"

static void note(Kill *kill, const char *path) {
    size_t used = strlen(kill->leftovers);
    if (*path == '/' && !strchr(path, '\n') && used + strlen(path) + 1 < sizeof kill->leftovers)
        snprintf(kill->leftovers + used, sizeof kill->leftovers - used, "%s\n", path);
}

/* Tika 4 makes a directory for each fork, and names it last. */
static void note_own_directory(const Java *fork, Kill *kill) {
    const char *directory = "";
    for (size_t i = 0; i < fork->jvm_args.count; i++)
        directory = str_after(fork->jvm_args.items[i], "-Djava.io.tmpdir=") ?: directory;
    if (str_after(path_name(directory), "pipes-server-") || str_after(path_name(directory), "pipes-shared-server-"))
        note(kill, directory);
}

static bool may_be_document(const char *path) {
    return *path == '/' && !str_after(path, "/dev/") && !str_after(path, "/proc/") && !str_after(path, "/sys/") &&
           !str_ends_with(path, ".jar") && !str_ends_with(path, "/lib/modules") && !str_ends_with(path, ".log") &&
           !strstr(path, "/hsperfdata_") && !strstr(path, "/pipes-server-");
}

/* Tika 3's server shares its temp directory, so only the spool files that it has open are known to be its own. */
static void note_open_files(const char *root, const Java *fork, Kill *kill) {
    AUTO(strings_free) Strings descriptors = process_entries(root, fork->process.pid, "fd");
    for (size_t i = 0; i < descriptors.count; i++) {
        AUTO_FREE char *link = str_format("%s/proc/%d/fd/%s", root, fork->process.pid, descriptors.items[i]);
        char path[sizeof kill->document] = "";
        if (strtol(descriptors.items[i], NULL, 10) <= STDERR_FILENO || readlink(link, path, sizeof path - 1) < 0)
            continue;
        const char *serial = str_after(path_name(path), "apache-tika-");
        if (fork->program == PROGRAM_FORK && may_be_document(path))
            memcpy(kill->document, path, sizeof path);
        else if (serial && strspn(serial, "0123456789") > 8)
            note(kill, path);
    }
}

static void note_files(const char *root, Kill *kill) {
    AUTO(java_free) Java fork = {0};
    if (kill->victim.role != ROLE_FORK || java_read(root, &kill->victim.process, &fork) < 0)
        return;
    if (fork.program == PROGRAM_FORK)
        note_own_directory(&fork, kill);
    note_open_files(root, &fork, kill);
}

/* The victim has it first, so that it cannot answer for a child that has gone. */
static int stop_with_children(const char *root, Tree *tree, Member *victim, Kill *kill) {
    int r = process_signal(root, &victim->process, SIGSTOP);
    victim->ended = r == 0 || r == -ESRCH;
    victim->untouchable = r == -EPERM || r == -EACCES;
    if (r < 0)
        return -EAGAIN;
    for (Member *member = tree->members; member < tree->members + tree->count; member++) {
        const Member *starter = tree_find(tree, member->process.parent_pid);
        if (member->ended || !(member->fork_pid == victim->process.pid || (starter && starter->ended)))
            continue;
        r = process_signal(root, &member->process, SIGSTOP);
        member->ended = r == 0 || r == -ESRCH;
        kill->children += member->ended;
    }
    return 0;
}

void kill_ended_members(const Sampler *sampler) {
    const Tree *tree = &sampler->tree;
    for (const Member *member = tree->members; member < tree->members + tree->count; member++)
        if (member->ended)
            process_kill(sampler->root, &member->process);
}

/* The signal comes before any reading, as the victim may be taking several MiB in each millisecond. It is SIGSTOP, as
 * /proc shows neither the arguments nor the files of a process that has been killed. */
static int end_victim(Sampler *sampler, const GuardConfig *config, pid_t pid, Kill *kill) {
    Member *victim = tree_find(&sampler->tree, pid);
    kill->victim = *victim;
    kill->bytes = victim_bytes(&sampler->tree, victim);
    int r = stop_with_children(sampler->root, &sampler->tree, victim, kill);
    if (r < 0)
        return r;
    note_files(sampler->root, kill);
    kill_ended_members(sampler);

    kill->idle = victim_is_idle(sampler, config, victim);
    kill->rerun = victim->role != ROLE_FORK && victim->role != ROLE_ORPHAN;
    for (Fork *fork = sampler->sample.forks; fork < sampler->sample.forks + sampler->sample.fork_count; fork++) {
        if (!process_same(&fork->weight.process, &victim->process))
            continue;
        kill->pool = config->two_pools ? fork->pool : POOL_SYNC;
        kill->busy_ms = activity_busy_ms(&fork->activity, clock_now_ms());
        fork->killed = !kill->stuck;
        fork->stuck = kill->stuck;
    }
    return 0;
}

int kill_process(Sampler *sampler, const GuardConfig *config, Kill *kill) {
    const Member *victim = victim_choose(sampler, config);
    return victim ? end_victim(sampler, config, victim->process.pid, kill) : -ESRCH;
}

static bool is_stuck(const Fork *fork, const GuardConfig *config) {
    enum { OWN_EXIT_MS = 1000 }; /* within which Tika ends the JVM itself, unless the error has hit that thread too */
    const Weight *weight = &fork->weight;
    uint64_t failed_ms = process_same(&weight->process, &config->failed) ? config->failed_ms : 0;
    if (failed_ms && config->gate_waits)
        return fork->activity.cpu.sampled_ms >= failed_ms + OWN_EXIT_MS;
    /* One with children may be waiting for them. */
    return activity_is_stuck(&fork->activity, weight->bytes, weight->children_bytes ? 0 : failed_ms);
}

int kill_stuck_fork(Sampler *sampler, const GuardConfig *config, Kill *kill) {
    const Sample *sample = &sampler->sample;
    for (const Fork *fork = sample->forks; fork < sample->forks + sample->fork_count; fork++) {
        if (fork->gone_ms || !is_stuck(fork, config))
            continue;
        const Member *member = tree_find(&sampler->tree, fork->weight.process.pid);
        if (!member || member->ended || member->untouchable)
            continue;
        kill->stuck = true;
        return end_victim(sampler, config, fork->weight.process.pid, kill);
    }
    return -ESRCH;
}
