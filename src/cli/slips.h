/* Settings that are taken as they are written, but were most likely meant otherwise. */
#pragma once

#include "cli/command.h"

/* Raises likely-slip. `given` has the value of each flag, by its place in the table of options. */
void slips_review(const Command *command, const char *const *given, Findings *findings);
