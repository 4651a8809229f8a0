#include "proc/usage.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "proc/cgroup_path.h"

static uint64_t counter(const char *directory, const char *name, const char *key) {
    AUTO(text_free) Text content = {0};
    return directory && file_read_small(directory, name, &content) == 0 ? line_number(content.data, key, 0) : 0;
}

static void read_throttling(const char *directory, Usage *usage) {
    usage->periods = counter(directory, "cpu.stat", "nr_periods ");
    usage->throttled_periods = counter(directory, "cpu.stat", "nr_throttled ");
}

Usage usage_read(const char *root, pid_t pid, const char *memory_cgroup, const char *cpu_cgroup) {
    AUTO(cgroup_free) Cgroup cgroup = {0};
    cgroup_find(root, pid, &cgroup, &(Error){0});
    const char *leaf = cgroup.of[CONTROLLER_MEMORY].leaf;
    const char *limited = memory_cgroup ?: leaf;
    Usage usage = {
        .memory_bytes = counter(limited, "memory.current", "") ?: counter(limited, "memory.usage_in_bytes", ""),
        .oom_kills = counter(leaf, "memory.events", "oom_kill ") ?: counter(leaf, "memory.oom_control", "oom_kill "),
    };

    read_throttling(cpu_cgroup, &usage);
    /* Periods are counted where a quota is, which under systemd is a slice above the service. */
    CgroupPath *cpu = &cgroup.of[CONTROLLER_CPU];
    for (bool more = !cpu_cgroup && cpu->leaf; more && !usage.periods; more = cgroup_path_ascend(cpu))
        read_throttling(cpu->leaf, &usage);
    return usage;
}
