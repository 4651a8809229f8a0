/* Plans and the status for people to read, on standard output. */
#pragma once

#include <jansson.h>

#include "advice/findings.h"
#include "base/quantity.h"
#include "tika/setup.h"

typedef enum { PLAIN = 0, BOLD = 1, DIM = 2, RED = 31, GREEN = 32, YELLOW = 33, CYAN = 36 } Style;

/* In that style on a terminal, and otherwise plain. */
void print_styled(Style style, const char *text);

/* It may come from a file, so it is made safe for a terminal. */
void print_string(const json_t *string);

/* Such as "parent heap". */
Label label_of_part(const char *jvm, const char *part);

/* Starts a section. */
void report_heading(const char *heading);

void report_limits(const Limits *limits, const Plan *plan);

/* The forks, and what bounds their count. */
void report_forks(const Request *request, const Plan *plan);

void report_budget(const Plan *plan);

/* Takes them as the JSON has them. */
void report_findings(const char *heading, const json_t *findings);

/* What exec would give, for a report about a set-up without the guard. */
void report_exec(const Setup *setup, const Limits *limits);

void report_json(json_t *document);

/* The limits of a plan, ready to paste on each platform. */
void report_settings(const Plan *plan);

/* Without findings and failed documents it fits on one screen. */
void report_status(const json_t *status);
