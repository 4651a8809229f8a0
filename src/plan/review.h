/* The findings that follow from limits and a plan alone. */
#pragma once

#include "base/label.h"
#include "plan/findings.h"
#include "plan/plan.h"

/* Reviews a plan of ours. */
void review_plan(const Request *request, const Plan *plan, Findings *findings);

/* Reviews sizes that Tika or its operator chose. */
void review_unaided(const Request *request, const Plan *plan, Findings *findings);

/* The same for a running Tika with elastic heaps, whose sizes are ours. */
void review_guarded(const Request *request, const Plan *plan, Findings *findings);

/* The CPU rule alone, for this shape on the plan's CPUs. */
void review_cores(const Plan *plan, Shape shape, const char *fix, Findings *findings);

/* "the limit is 4096 MiB", or what stands in for a limit. */
Label describe_memory_limit(const Limits *limits);
