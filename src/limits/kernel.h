/* The limits that the kernel tells: the machine's size, and a cgroup's smallest from its leaf up to the highest
 * ancestor that can be seen. Each parser may alter the text, and returns 0 or -EINVAL. */
#pragma once

#include <sys/types.h>

#include "limits/reading.h"

/* cpu.max: "max 100000" or "150000 100000". No quota is UNLIMITED. */
int parse_cpu_max(char *text, uint64_t *millicores);

/* A cpuset or an affinity: "0-3,8". An empty list is UNLIMITED, as it means "inherit". */
int parse_cpu_list(char *text, uint64_t *millicores);

/* A number, or UNLIMITED for "max" and "-1". */
int parse_limit(char *text, uint64_t *value);

/* Reads the cgroup and the CPU affinity of a process, or our own for pid 0. -ENOENT: the cgroup is out of sight. */
int cgroup_read_process(const Probe *probe, pid_t pid, Reading *reading, Error *error);

int cgroup_read_directory(const Probe *probe, const char *directory, Reading *reading, Error *error);

/* The node's CPUs and memory, as capacity. */
void machine_read(const Probe *probe, Reading *reading);

/* The CPUs on which a process may run, as capacity. */
void machine_read_affinity(const char *proc_dir, Source source, Reading *reading);
