/* A plan with all that there is to say of it, which plan.json, the log and the reports all render. */
#pragma once

#include "advice/findings.h"
#include "limits/gather.h"
#include "running/heaps.h"
#include "tika/setup.h"

typedef struct {
    Request request;
    Plan plan;
    LiveTika tika;
    Findings findings;
} Snapshot;

/* The plan for these limits, with the findings about it and about the set-up. It has seen no Tika yet. */
Snapshot snapshot_plan(const Setup *setup, const Limits *limits, bool guard_blind);
void snapshot_free(Snapshot *snapshot);

/* Reads the limits and plans for them, for a command that only reports. Fills *gathered and *snapshot, which must be
 * empty. */
int snapshot_take(Setup *setup, const Sources *sources, GatherState *state, Gathered *gathered, Snapshot *snapshot,
                  Error *error);
