/* The result of one run of the pipeline, which plan.json, the log and the reports all render. */
#pragma once

#include "live/tika.h"
#include "output/render.h"
#include "plan/findings.h"
#include "sizer/inputs.h"

typedef struct {
    Request request;
    Plan plan;
    LiveTika tika;
    Findings findings;
} Snapshot;

/* The plan for these limits, with the findings about it and about the set-up. It has seen no Tika yet. */
Snapshot snapshot_plan(const Inputs *inputs, const Limits *limits);
void snapshot_free(Snapshot *snapshot);

Rendering snapshot_rendering(const Snapshot *snapshot, const Inputs *inputs);

/* A new object with what plan.json holds. */
json_t *snapshot_to_json(const Snapshot *snapshot, const Inputs *inputs);
