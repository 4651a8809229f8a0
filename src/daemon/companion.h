/* The guard's owner under exec: a process beside Tika that keeps the files right and ends when Tika does.
 *
 * The static program has it too, so it polls for itself and does without sd-event. */
#pragma once

#include "sizer/pipeline.h"

/* Starts it, for the calling process, which is about to become Tika. It takes a copy of the state, with the lock. */
int companion_start(const Inputs *inputs, const State *state, const Posted *posted);
