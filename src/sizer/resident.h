/* What a sizer that stays keeps up between two runs of the pipeline: the guard, the observer, and the socket at which
 * it tells the status. */
#pragma once

#include "sizer/status.h"

typedef struct {
    int events; /* readable whenever resident_dispatch() has work; 0 until started */
    bool owns_guard;
    Owner owner;
    Observer observer;
    int listener;
    int listen_failure;
    uint64_t stored_ms;
} Resident;

/* Takes up the record that an earlier sizer left. The resident must not move from then on. */
int resident_start(Resident *resident, const Inputs *inputs, Error *error);

/* One that was never started must be all zeros. */
void resident_stop(Resident *resident);

/* Keeps the socket and the marks' FIFO in the directory, whose lock the caller holds. */
void resident_listen(Resident *resident, const Inputs *inputs, const Directory *directory);

/* Raises the findings about the guard. */
void resident_review(const Resident *resident, Findings *findings);

/* Takes all that waits. Returns whether to run the pipeline again. */
bool resident_dispatch(Resident *resident, const Snapshot *snapshot, const Directory *directory);

/* The status after a new look, as a new object. */
json_t *resident_status(Resident *resident, const Snapshot *snapshot);

/* Stores the status after a kill, and otherwise once a minute. */
void resident_store(Resident *resident, const Snapshot *snapshot, const Directory *directory);

/* Settles and stores all that has been seen, before the sizer ends. */
void resident_leave(Resident *resident, const Snapshot *snapshot, const Directory *directory);
