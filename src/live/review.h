/* The findings about a Tika that is running. */
#pragma once

#include "live/tika.h"
#include "plan/findings.h"

/* Raises not-wired. */
void live_review_wiring(const LiveTika *tika, const char *output_dir, Findings *findings);

/* Compares what runs with the limits, and with `plan`, which a restart would bring. */
void live_review_fit(const LiveTika *tika, const Request *request, const Plan *plan, bool recycling,
                     Findings *findings);
