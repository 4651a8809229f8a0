/* The one table of options. It feeds the parser, the environment variables, --help and the completions. */
#pragma once

#include <stddef.h>

#include "cli/values.h"

typedef struct {
    const char *group; /* its heading in --help */
    const char *name;
    const ValueKind *kind;
    size_t field;      /* in Settings */
    unsigned commands; /* CommandId bits */
    const char *help;
    bool flag_only; /* it has no environment variable */
} Option;

enum { MAX_OPTIONS = 64 };

/* Ends with an entry that has no name. */
extern const Option OPTIONS[];
