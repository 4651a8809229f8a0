/* Logs what is new: a plan when it changes, and a finding when it appears, changes its limit or its fix, and clears. */
#pragma once

#include "plan/findings.h"
#include "plan/plan.h"

typedef struct {
    char *plan_line;
    uint64_t news_hash[FINDING_COUNT];
} Announced;

void announce_plan(Announced *announced, const Plan *plan, const Limits *limits);

/* `plan` supplies the numbers for the journal, and is NULL before there is one. */
void announce_findings(Announced *announced, const Findings *findings, const Plan *plan);

void announced_free(Announced *announced);
