/* What the pipeline does for the guard. */
#pragma once

#include "guard/link.h"
#include "sizer/gather.h"
#include "sizer/snapshot.h"

/* The order for these limits. `running` is the shape of the Tika that runs, which has no clients if that is unknown. */
Order guarding_order(const Snapshot *snapshot, const Gathered *gathered, Shape running);

/* Raises guard-blind where Tika is, or would be, hidden from the sizer. */
void guarding_review_sight(const Settings *settings, const Gathered *gathered, Findings *findings);
