/* What Tika's processes hold, and what becomes of each fork.
 *
 * It looks when the pipeline runs and when it is asked. In between, a pidfd tells it of an end, the marks of a fork in
 * trouble, and the guard of new forks and of peaks. */
#pragma once

#include "guard/link.h"
#include "live/activity.h"
#include "live/record.h"

enum {
    MAX_OBSERVED_FORKS = 256,
    SETTLE_MS = 1000, /* for the guard's report, the exit status and the parent's own end to follow a fork's */
};

/* What to observe, and what the plan says of it. */
typedef struct {
    Order order;
    uint64_t fork_ceiling_bytes;
    uint64_t parent_ceiling_bytes;
    uint64_t idle_ms; /* after which Tika lets a fork go; 0 for its default */
} Subject;

typedef struct {
    pid_t pid;
    uint64_t bytes; /* with its children */
    uint64_t children_bytes;
    uint64_t peak_bytes;
    uint64_t high_water_bytes; /* the JVM's alone */
} Weight;

typedef struct {
    Process process;
    Process parent;
    uint64_t slot;
    int client_id;
    int pidfd;
    Weight weight;

    Activity activity;
    uint64_t sampled_ms;
    uint64_t worked_after_ms; /* its last document ended no earlier */
    bool busy;
    uint64_t woke_ms;        /* when it was last seen to turn busy */
    uint64_t slept_after_ms; /* worked_after_ms as it was until then */

    Evidence evidence;
    uint64_t marked_ms;
    uint64_t gone_ms; /* 0 while it runs */
} Fork;

typedef struct {
    const char *root;
    int events; /* readable whenever observer_dispatch() has work */
    int timer;
    int marks;

    Subject subject;
    ProcessTable table;
    Tree tree;
    uint64_t looked_ms;
    uint64_t cgroup_hash;
    uint64_t oom_kills; /* that cgroup's count at the last look */
    uint64_t unclaimed_oom_kills;

    uint64_t used_bytes;
    Weight parent;
    Fork *forks; /* with those whose end is yet to be settled */
    size_t fork_count;

    Record record;
    bool record_urgent; /* a kill or a failure is not stored yet */
    uint64_t exits[REASON_COUNT];
    uint64_t kills[PART_HELPER]; /* by the guard */
} Observer;

int observer_start(Observer *observer, const char *root, Error *error);

/* An observer that was never started must be all zeros. */
void observer_stop(Observer *observer);

/* Keeps the FIFO for the marks in the directory, whose lock the caller holds. */
void observer_listen(Observer *observer, const Directory *directory);

/* Looks at the processes now. */
void observer_look(Observer *observer);

/* Takes the marks and the ends that wait. */
void observer_dispatch(Observer *observer);

/* Logs and records every end that has been noticed, without waiting for more evidence. */
void observer_settle_all(Observer *observer);

/* For Owner.on_report; the context is the observer. */
void observer_take_report(void *context, const Report *report);

void observer_note_recycled(Observer *observer, const Process *fork);
