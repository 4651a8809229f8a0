/* The sizes of a Tika that is running, told from command lines, start times and the output directory's history. */
#pragma once

#include "plan/plan.h"
#include "tika/java.h"

typedef struct {
    Process process;
    uint64_t heap_bytes;
    uint64_t cpus;
    bool heap_is_set;  /* by an -Xmx, not by a percentage or a default */
    bool heap_is_ours; /* by one of our argfiles */
} Jvm;

typedef struct {
    Java tika; /* its pid is 0 while none runs */
    Jvm parent;
    Jvm *forks;
    size_t fork_count;

    bool wired; /* its forks take their sizes from our files; the next two are known only then */
    Shape shape;
    uint64_t next_heap_bytes; /* what a fork that started now would get */
} Running;

/* Fills *running, which must be empty, or leaves it so if the process is no JVM. */
void running_read(const char *root, const Process *tika, const Request *request, Running *running);
void running_free(Running *running);

/* Reads a JVM with its environment. */
int running_read_java(const char *root, const Process *process, Java *java);

/* Whether the fork has more heap than it would get from a restart. */
bool running_fork_oversized(const Running *running, const Jvm *fork);
