/* Plans for people to read, on standard output. */
#pragma once

#include <jansson.h>

#include "plan/findings.h"
#include "plan/plan.h"

/* Starts a section. */
void report_heading(const char *heading);

void report_limits(const Limits *limits, const Plan *plan);

/* The forks, and what bounds their count. */
void report_forks(const Request *request, const Plan *plan);

void report_budget(const Plan *plan);
void report_findings(const Findings *findings);

void report_json(json_t *document);
