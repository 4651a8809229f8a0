/* Where a cgroup's files are: in v2 one directory, and in v1 or a hybrid one for each controller. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

typedef enum { CONTROLLER_CPU, CONTROLLER_CPUSET, CONTROLLER_MEMORY, CONTROLLER_COUNT } Controller;

typedef struct {
    char *leaf;        /* NULL where the controller is not mounted */
    size_t top_length; /* this much of the leaf is its highest visible ancestor */
} CgroupPath;

typedef struct {
    CgroupPath of[CONTROLLER_COUNT];
} Cgroup;

/* The cgroup of a process, or our own for pid 0. */
int cgroup_find(const char *root, pid_t pid, Cgroup *cgroup, Error *error);

/* The cgroup at `directory`, and in v1 its namesakes under the other controllers. */
int cgroup_at(const char *directory, Cgroup *cgroup, Error *error);

void cgroup_free(Cgroup *cgroup);

/* Moves the leaf up to its parent. Returns false, and leaves it, at the top. */
bool cgroup_path_ascend(CgroupPath *path);
