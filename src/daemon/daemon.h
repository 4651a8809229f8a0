/* The loop that keeps the files right. */
#pragma once

#include "sizer/pipeline.h"

/* Runs until SIGTERM or SIGINT. Returns 0 then, RUN_REFUSED if --strict refused the first plan, or a negative errno if
 * the first plan could not be made or written. After the first plan, every failure is a finding. */
int daemon_run(Inputs *inputs, Error *error);
