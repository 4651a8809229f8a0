/* How much memory is in use: Tika's processes at each look, and the rest of their cgroup as last read.
 *
 * The rest comes from memory.stat, whose read can stall, so a thread of its own does that. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "guard/link.h"
#include "proc/usage.h"

enum { GAUGE_MAX_PIDS = 1024, GAUGE_READINGS = 5 };

typedef struct {
    const char *root;
    pthread_t thread;
    sem_t wanted;
    atomic_bool reading; /* while it is true, the thread owns the members down to `read_failure` */

    char cgroup[ORIGIN_SIZE];
    pid_t pids[GAUGE_MAX_PIDS];
    size_t pid_count;
    Pinned read; /* less what those processes hold */
    int read_failure;

    bool awaited;
    uint64_t asked_ms;
    uint64_t asked_cpu_ticks;
    uint64_t asked_charged_bytes;
    Pinned rest;
    uint64_t foreign_bytes[GAUGE_READINGS]; /* the latest first */
    int failure;
} Gauge;

/* The gauge must not move from then on. */
int gauge_start(Gauge *gauge, const char *root);
void gauge_stop(Gauge *gauge);

/* The use now, by a tree that has just been weighed. Members that have been ended count as gone. */
Use gauge_read(Gauge *gauge, const Order *order, const Tree *tree, uint64_t now_ms);
