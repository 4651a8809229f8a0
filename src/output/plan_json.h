/* The one JSON shape of plan.json and of every --json. Fields may be added, never renamed. */
#pragma once

#include "output/render.h"
#include "plan/findings.h"

/* A new object for a plan of ours. */
json_t *plan_to_json(const Rendering *rendering, const Limits *limits, const Findings *findings);

/* The same for any sizes, with the arguments that bring them about. */
json_t *sizes_to_json(const Plan *plan, const Limits *limits, const Findings *findings, const Strings *fork_args,
                      const Strings *parent_args);

json_t *findings_to_json(const Findings *findings);

json_t *json_unsigned(uint64_t number);

/* A member of an object. One that is missing, negative or of another type is 0, or "". */
uint64_t json_number_at(const json_t *object, const char *key);
const char *json_string_at(const json_t *object, const char *key);
