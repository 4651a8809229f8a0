/* The findings about a Tika that is running. */
#pragma once

#include "live/running.h"
#include "plan/findings.h"
#include "proc/usage.h"

/* The running Tika's sizes and budget, with the forks that it has yet to start at the size that they will get. */
Plan running_budget(const Running *running, const Request *request);

/* Raises not-wired. */
void running_review_wiring(const Running *running, const char *output_dir, Findings *findings);

/* Compares what runs with the limits, and with `plan`, which a restart would bring. */
void running_review_fit(const Running *running, const Request *request, const Plan *plan, bool recycling,
                        Findings *findings);

/* Raises what Tika's surroundings and its cgroup's counters show. */
void running_review_health(const Running *running, const Usage *usage, Findings *findings);
