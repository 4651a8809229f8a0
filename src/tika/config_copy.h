/* The sizer's copy of a JSON config: its text, with gaps for the plan's values.
 *
 * The text is kept in place of the parsed config, which can take a hundred times the memory. */
#pragma once

#include <jansson.h>

#include "base/text.h"

typedef enum { GAP_NUM_CLIENTS, GAP_JVM_ARGS, GAP_MAX_PAYLOAD, GAP_MAX_INLINE, GAP_COUNT } Gap;

/* Changes the document. It gets a `server` section, and a gap for each member of `pipes` that is `wanted`. */
Text config_copy_make(json_t *document, const bool wanted[GAP_COUNT]);

/* The text with these values in its gaps. */
Text config_copy_fill(const Text *copy, json_t *const values[GAP_COUNT]);
