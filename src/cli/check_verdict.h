/* What `check` finds: what Tika does with a config and these limits, beside what the sizer would do. */
#pragma once

#include "cli/check_metrics.h"
#include "output/socket.h"
#include "proc/usage.h"
#include "sizer/pipeline.h"

typedef struct {
    Inputs inputs;     /* the user's, completed from the running Tika */
    char *config_path; /* what the settings' config_path may point to */
    Gathered gathered;
    Snapshot sized; /* the sizer's plan */
    LiveTika running;

    Plan tikas;
    Strings fork_args;
    Findings findings;

    GuardStatus guard;
    Usage usage;
    bool has_metrics;
    Metrics metrics;
} Verdict;

/* Fills *verdict, which must be empty. Free it after a failure too. */
int verdict_reach(const Settings *settings, Verdict *verdict, Error *error);
void verdict_free(Verdict *verdict);
