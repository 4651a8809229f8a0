/* The status: one JSON object, which `status` and the metrics render and the hidden file keeps. Fields may be added,
 * never renamed. */
#pragma once

#include "guard/owner.h"
#include "sizer/observer.h"
#include "sizer/snapshot.h"

/* A new object. */
json_t *status_to_json(const Snapshot *snapshot, const Observer *observer, const Owner *owner);

/* The one last stored in a directory, as a new object. NULL if there is none, or it is damaged. */
json_t *status_load(const char *directory);
