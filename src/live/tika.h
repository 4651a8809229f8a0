/* The running Tika: its processes, each JVM's heap, and what it takes from the sizer. */
#pragma once

#include "live/heap.h"
#include "live/tree.h"
#include "plan/plan.h"

typedef struct {
    Tree tree; /* empty while none runs */
    Java java; /* the parent */
    Jvm parent;
    Jvm *forks;
    size_t fork_count;

    char *directory;          /* the output directory as Tika names it; NULL if it names none of our files */
    bool wired;               /* its forks take their sizes from there */
    Shape shape;              /* if it is not wired, only as far as can be seen */
    uint64_t next_heap_bytes; /* what a fork that started now would get */
    uint64_t assured_bytes;   /* how much of that is assured, if a guard keeps its heaps elastic; else 0 */

    /* What a parent that started now would get from that directory. */
    Shape next_shape;
    uint64_t next_parent_heap_bytes;
} LiveTika;

typedef struct {
    const char *root;
    const ProcessTable *processes;
    const Request *request;
    const History *history; /* of the caller's own output directory, which is newer than what is stored; optional */
    bool elastic;           /* a guard stands by, and allows elastic heaps */
} LiveSources;

/* Empty if the process is no JVM. */
LiveTika live_read(const LiveSources *sources, const Process *parent);
void live_free(LiveTika *tika);

static inline bool live_runs(const LiveTika *tika) {
    return tika->tree.count > 0;
}

/* Whether the parent and the forks all take their heaps from the sizer. */
bool live_sized(const LiveTika *tika);

/* The heap that a JVM is judged by: under the guard the assured one, unless its ceiling is above today's. */
uint64_t live_parent_heap_bytes(const LiveTika *tika, const Request *request);
uint64_t live_fork_heap_bytes(const LiveTika *tika, uint64_t ceiling_bytes);

/* What its JVMs add up to, with the forks that it has yet to start at the size that they will get. */
Budget live_budget(const LiveTika *tika, const Request *request);

/* Whether it is a pipes fork with more heap than its successor would get. */
bool live_fork_oversized(const LiveTika *tika, const Jvm *fork);
