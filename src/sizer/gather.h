/* The pipeline's first step: the limits, from the sources that the settings name, and the processes that run. */
#pragma once

#include "limits/merge.h"
#include "proc/process.h"
#include "sizer/api.h"
#include "tika/program.h"

/* What one gathering leaves for the next. */
typedef struct {
    ApiReport api;
    LastLimits last;
    Process tika;  /* the last one seen */
    Limits limits; /* the last that could be read; all zero before that */
    bool overrides_known;
    Overrides overrides; /* those that the last Tika was started with */
} GatherState;

typedef struct {
    Limits limits;
    char *enforcing_cgroup[RESOURCE_COUNT]; /* the directory with the smallest limit, or NULL */
    ProcessTable processes;                 /* empty unless there is a Tika to follow */
    Process tika;                           /* its pid is 0 unless it runs and can be read */
    Process top;                            /* the same, or under exec the command, which may be a script */
    Error tika_error;                       /* why --pid gave no Tika, unless it is just that none runs */
    Findings findings;                      /* about a source that failed where the limits are known without it */
    Strings watch_paths;                    /* whose change would change the limits */
} Gathered;

/* Fills *gathered, which must be empty. After a failure it holds the last limits that could be read. -EAGAIN while only
 * the API server could tell the limits and has not. */
int gather(const Settings *settings, GatherState *state, Gathered *gathered, Error *error);
void gathered_free(Gathered *gathered);

/* For a command that runs once: waits briefly for the API server, if the settings name it. */
void gather_await_api(const Settings *settings, GatherState *state);

/* Finds the process that --pid names among those in the table, and leaves it in state->tika. */
int gather_find_tika(const Settings *settings, const ProcessTable *table, GatherState *state, Error *error);
