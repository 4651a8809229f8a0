/* The sizes of a Tika that is tika, told from command lines, start times and the output directory's history. */
#pragma once

#include "live/tree.h"
#include "plan/plan.h"

typedef struct {
    Process process;
    uint64_t heap_bytes;
    uint64_t cpus;
    bool heap_is_set;  /* by an -Xmx, not by a percentage or a default */
    bool heap_is_ours; /* by one of our argfiles */
} Jvm;

typedef struct {
    Tree tree; /* empty while none runs */
    Java java; /* the parent */
    Jvm parent;
    Jvm *forks;
    size_t fork_count;

    bool wired; /* its forks take their sizes from our files; the next two are known only then */
    Shape shape;
    uint64_t next_heap_bytes; /* what a fork that started now would get */
} LiveTika;

/* Empty if the process is no JVM. */
LiveTika live_read(const char *root, const ProcessTable *table, const Process *parent, const Request *request);
void live_free(LiveTika *tika);

static inline bool live_runs(const LiveTika *tika) {
    return tika->tree.count > 0;
}

/* What its JVMs add up to, with the forks that it has yet to start at the size that they will get. */
Budget live_budget(const LiveTika *tika, const Request *request);

/* Whether the fork has more heap than it would get from a restart. */
bool live_fork_oversized(const LiveTika *tika, const Jvm *fork);
