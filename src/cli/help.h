#pragma once

#include "cli/command.h"

/* Prints the help for a command, or for the program if that is NULL. */
void help_print(const Command *command);
