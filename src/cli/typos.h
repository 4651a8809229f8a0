/* Settings that were most likely mistyped. */
#pragma once

#include <stddef.h>

#include "advice/findings.h"
#include "cli/command.h"

/* Raises likely-slip for settings that are taken as they are written, but were most likely meant otherwise. `given` has
 * the value of each flag, by its place in the table. */
void review_typos(const Command *command, const char *const *given, Findings *findings);

/* How many characters must change to turn one into the other. */
size_t typo_distance(const char *a, const char *b);
