/* The limits of a cgroup: the smallest from its leaf up to the highest ancestor that can be seen. */
#pragma once

#include <sys/types.h>

#include "limits/reading.h"
#include "proc/cgroup_path.h"

/* Reads the cgroup and the CPU affinity of a process, or our own for pid 0. -ENOENT: the cgroup is out of sight. */
int cgroup_read_process(const Probe *probe, pid_t pid, Reading *reading, Error *error);

int cgroup_read_directory(const Probe *probe, const char *directory, Reading *reading, Error *error);
