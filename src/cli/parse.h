/* From the command line and the environment to Settings. */
#pragma once

#include "cli/settings.h"

typedef struct {
    const Command *command; /* NULL for the program's own --help or --version */
    enum { WANTS_RUN, WANTS_HELP, WANTS_VERSION } wants;
    Settings settings;
    char *output_dir; /* what settings.output_dir points to */
    Findings typos;
} Invocation;

int invocation_parse(char **argv, Invocation *invocation, Error *error);
void invocation_free(Invocation *invocation);

/* Takes the settings that shape a plan from the variables of a running Tika, where the user has not given them. */
void settings_adopt(Settings *settings, const ProcessEnv *env);
