/* Plans and the status for people to read, on standard output. */
#pragma once

#include <jansson.h>

#include "advice/findings.h"
#include "base/quantity.h"
#include "plan/model.h"

typedef enum { PLAIN = 0, BOLD = 1, DIM = 2, RED = 31, GREEN = 32, YELLOW = 33, CYAN = 36 } Style;

/* In that style on a terminal, and otherwise plain. */
void print_styled(Style style, const char *text);

/* Such as "parent heap". */
Label label_of_part(const char *jvm, const char *part);

/* Starts a section. */
void report_heading(const char *heading);

void report_limits(const Limits *limits, const Plan *plan);

/* The forks, and what bounds their count. */
void report_forks(const Request *request, const Plan *plan);

void report_budget(const Plan *plan);
void report_finding(const char *code, const Finding *finding);
void report_findings(const Findings *findings);

void report_json(json_t *document);

/* The limits of a plan, ready to paste on each platform. */
void report_settings(const Plan *plan);

/* Without findings and failed documents it fits on one screen. */
void report_status(const json_t *status);
