/* What the commands do. Each returns an exit status, or a negative errno with its Error filled. */
#pragma once

#include "cli/settings.h"

enum {
    STATUS_DONE = 0,
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_FINDING = 3,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128, /* plus the signal */
};

typedef int CommandFunction(const Settings *settings, Error *error);

CommandFunction command_plan, command_write, command_watch, command_exec, command_ready, command_check, command_suggest,
    command_install, command_completion, command_status, command_metrics, command_health, command_drain;

/* Prints the help for a command, or for the program if that is NULL. */
void help_print(const Command *command);

/* Becomes the command in `words`, which end in NULL. If it cannot, it logs why and returns the shell's status. */
int become(char *const *words);

/* What write and exec share: makes the daemon's one update. */
int write_once(Daemon *daemon, Error *error);

/* Fails where `health` would, by all that can be told without starting a fork. One that cannot start is a finding. */
int health_without_parse(const Settings *settings, const json_t *status, Error *error);
