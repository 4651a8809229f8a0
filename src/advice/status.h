/* The status: one JSON object, which `status` and the metrics render and the hidden file keeps. Fields may be added,
 * never renamed. */
#pragma once

#include "advice/snapshot.h"
#include "ocr/queue.h"
#include "running/ends.h"

/* A new object with the part of it that a sample tells. */
json_t *sample_to_json(const Sample *sample, uint64_t port);

/* A new object, for its member `ocr`. */
json_t *ocr_to_json(const OcrCounts *counts);

/* Adds the plan, the findings and the record to that. */
void status_complete(json_t *status, const Snapshot *snapshot, const Record *record);

/* The one last stored in a directory, as a new object. NULL if there is none, or it is damaged. */
json_t *status_load(const char *directory);

/* What a sizer leaves that has not stayed, or has seen no Tika. NULL if there is no plan. */
json_t *status_of_plan(const char *directory);

/* Whether it has a warning or an error, or Tika is not healthy. */
bool status_is_serious(const json_t *status);
