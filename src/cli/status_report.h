#pragma once

#include <jansson.h>

/* The status for a person, on standard output. Without findings it takes 24 lines at most. */
void report_status(const json_t *status);
