#include "proc/usage.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "proc/cgroup_path.h"

static uint64_t counter(const CgroupPath *path, const char *name, const char *key) {
    AUTO(text_free) Text content = {0};
    return path->leaf && file_read_small(path->leaf, name, &content) == 0 ? line_number(content.data, key, 0) : 0;
}

Usage usage_read(const char *root, pid_t pid) {
    AUTO(cgroup_free) Cgroup cgroup = {0};
    cgroup_find(root, pid, &cgroup, &(Error){0});
    const CgroupPath *memory = &cgroup.of[CONTROLLER_MEMORY];
    Usage usage = {
        .memory_bytes = counter(memory, "memory.current", "") ?: counter(memory, "memory.usage_in_bytes", ""),
        .oom_kills =
            counter(memory, "memory.events", "oom_kill ") ?: counter(memory, "memory.oom_control", "oom_kill "),
    };

    /* Periods are counted where the quota is, which under systemd is a slice above the service. */
    CgroupPath *cpu = &cgroup.of[CONTROLLER_CPU];
    for (bool more = cpu->leaf; more && !usage.periods; more = cgroup_path_ascend(cpu)) {
        usage.periods = counter(cpu, "cpu.stat", "nr_periods ");
        usage.throttled_periods = counter(cpu, "cpu.stat", "nr_throttled ");
    }
    return usage;
}
