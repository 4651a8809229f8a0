/* What `check` finds: what Tika does with a config and these limits, beside what the sizer would do. */
#pragma once

#include "cli/check_metrics.h"
#include "proc/usage.h"
#include "sizer/sizer.h"

typedef struct {
    Settings settings; /* the user's, completed from the running Tika */
    char *config_path; /* what settings.config_path may point to */
    Sizer sizer;       /* holds our plan, and the running Tika if there is one */

    Plan tikas;
    Strings fork_args;
    Findings findings;

    Usage usage;
    bool has_metrics;
    Metrics metrics;
} Verdict;

/* Fills *verdict, which must then stay where it is. Free it after a failure too. */
int verdict_reach(const Settings *settings, Verdict *verdict, Error *error);
void verdict_free(Verdict *verdict);
