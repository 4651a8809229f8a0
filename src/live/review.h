/* The findings about a Tika that is running. */
#pragma once

#include "live/tika.h"
#include "plan/findings.h"

typedef enum { RECYCLING_OFF, RECYCLING_ON, RECYCLING_GIVEN_UP } Recycling;

/* Raises not-wired. */
void live_review_wiring(const LiveTika *tika, const char *output_dir, Findings *findings);

/* Compares what runs with the limits, and with `plan`, which a restart from fresh files would bring. */
void live_review_fit(const LiveTika *tika, const Request *request, const Plan *plan, Recycling recycling,
                     Findings *findings);
