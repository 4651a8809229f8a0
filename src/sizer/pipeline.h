/* The pipeline that the commands share: gather, plan, publish, observe, record, announce.
 *
 * It keeps no picture of the world to update. Each run reads everything again, and writes or logs only what differs. */
#pragma once

#include "live/review.h"
#include "output/history.h"
#include "output/publish.h"
#include "sizer/announce.h"
#include "sizer/gather.h"
#include "sizer/inotify.h"
#include "sizer/resident.h"
#include "sizer/snapshot.h"

/* What one run leaves for the next. */
typedef struct {
    GatherState gather;
    bool read_failed; /* at the last run */
    bool published;   /* from then on, every failure is a finding */
    Directory directory;
    Argfiles argfiles;
    History history;
    Announced announced;

    /* The caller's part, which a command that runs once leaves empty. */
    Findings standing; /* about the caller itself */
    Recycling recycling;
    bool follows; /* the limit files, by inotify */
    Inotify inotify;
    bool unguarded; /* no guard will stay, so the heaps must be fixed */
    bool stays;     /* the resident has been started */
    Resident resident;
    Shape running; /* as last observed */
} State;

/* Takes up what an earlier sizer left in the output directory. */
State state_new(const Inputs *inputs);
void state_free(State *state);

enum {
    RUN_DONE,
    RUN_REFUSED,    /* by --strict, before anything was written */
    RUN_LOOK_AGAIN, /* a read failed, perhaps in the middle of someone's change; nothing was said */
};

/* Returns one of the above, and replaces *snapshot unless it is RUN_LOOK_AGAIN. It fails only until a plan has been
 * published, and with -EAGAIN while that waits for the API server. */
int pipeline_run(const Inputs *inputs, State *state, Snapshot *snapshot, Error *error);

/* For a process that stays: starts following the limit files, and its resident. */
int state_settle_in(State *state, const Inputs *inputs, Error *error);

/* Takes what inotify has for such a process. Returns whether to run the pipeline again. */
bool state_take_change(State *state, const Snapshot *last);

/* How long such a process may wait before the next run, if nothing happens. */
uint64_t pipeline_patience_ms(const Inputs *inputs, const State *state, int last_result);

/* Its last run, which stores the status and leaves fixed heaps for whatever starts without the guard. */
void pipeline_leave(const Inputs *inputs, State *state, Snapshot *snapshot);

/* The first two steps alone, once. Fills *gathered and *snapshot, which must be empty. */
int pipeline_plan(const Inputs *inputs, GatherState *state, Gathered *gathered, Snapshot *snapshot, Error *error);
