/* How a process's cgroup has fared under its limits. What the kernel does not tell is 0. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t memory_bytes; /* page cache included */
    uint64_t oom_kills;
    uint64_t periods;
    uint64_t throttled_periods;
} Usage;

/* Memory and throttling are those of the cgroups that hold the limits, where they are known, and else the process's. */
Usage usage_read(const char *root, pid_t pid, const char *memory_cgroup, const char *cpu_cgroup);
