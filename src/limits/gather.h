/* The limits, from the sources that the options name. */
#pragma once

#include "limits/downward.h"
#include "limits/kubernetes.h"
#include "limits/merge.h"
#include "proc/process.h"

typedef struct {
    enum { PID_NONE, PID_SELF, PID_AUTO, PID_GIVEN } kind;
    pid_t number;
} PidChoice;

typedef struct {
    const char *root; /* "" for none */
    uint64_t stated[RESOURCE_COUNT];
    const char *cgroup_dir;
    PidChoice pid;
    Downward downward;
    KubeAccess kube;
} Sources;

/* Whether --pid names Tika's process. */
static inline bool sources_follow_tika(const Sources *sources) {
    return sources->pid.kind == PID_AUTO || sources->pid.kind == PID_GIVEN;
}

/* Whether the limits can be known without any process's cgroup. */
static inline bool sources_need_no_process(const Sources *sources) {
    return sources->cgroup_dir || sources->downward.directory || sources->kube.container ||
           (sources->stated[CPU] && sources->stated[MEMORY]);
}

/* Whether the sizer's own cgroup is one of them. */
static inline bool sources_have_own_cgroup(const Sources *sources) {
    return sources->pid.kind == PID_SELF || (sources->pid.kind == PID_NONE && !sources_need_no_process(sources));
}

/* What one gathering leaves for the next. */
typedef struct {
    const char *output_dir; /* by which --pid auto knows its Tika; optional */
    ApiReport api;
    LastLimits last;
    Process tika;      /* the last one seen */
    bool tika_is_ours; /* the user has named it, or it has started from the output directory */
    Limits limits;     /* the last that could be read; all zero before that */
} GatherState;

typedef struct {
    Limits limits;
    char *enforcing_cgroup[RESOURCE_COUNT]; /* the directory with the smallest limit, or NULL */
    Process tika;                           /* its pid is 0 unless --pid names one that runs and can be read */
    Error tika_error;                       /* why --pid gave no Tika, unless it is just that none runs */
    int failure;                            /* of a source, even if the limits are known without it */
    Error error;                            /* the same in words */
    Strings watch_paths;                    /* whose change would change the limits */
} Gathered;

/* Fills *gathered, which must be empty. After a failure it holds the last limits that could be read. -EAGAIN while only
 * the API server could tell the limits and has not. */
int gather(const Sources *sources, GatherState *state, Gathered *gathered, Error *error);
void gathered_free(Gathered *gathered);

/* For a command that runs once: waits briefly for the API server, if the sources name it. */
void gather_await_api(const Sources *sources, GatherState *state);

/* Finds the process that --pid names, and leaves it in state->tika. */
int gather_find_tika(const Sources *sources, GatherState *state, Error *error);

/* What would keep a running Tika out of our sight. */
typedef enum { HIDING_NONE, HIDING_UNREADABLE, HIDING_OWN_NAMESPACE, HIDING_HIDEPID } Hiding;

Hiding gathered_hiding(const char *root, const Gathered *gathered);
