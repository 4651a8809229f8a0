/* Logs what is new: a changed plan, a fork's end, and a finding that appears, changes its limit or fix, or clears. */
#pragma once

#include "advice/findings.h"
#include "guard/kill.h"
#include "running/ends.h"

typedef struct {
    char *plan_line;
    uint64_t news_hash[FINDING_COUNT];
} Announced;

void announce_plan(Announced *announced, const Plan *plan, const Limits *limits);

/* `plan` supplies the numbers for the journal, and is NULL before there is one. */
void announce_findings(Announced *announced, const Findings *findings, const Plan *plan);

void announce_end(const End *end, Mode mode);

/* Returns its words, as a new string. */
char *announce_kill(const Kill *kill, const GuardConfig *config, uint64_t document_bytes);

void announced_free(Announced *announced);
