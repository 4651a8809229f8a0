/* The one table of options. It feeds the parser, the environment variables, --help and the completions. */
#pragma once

#include <stddef.h>

#include "cli/command.h"
#include "cli/values.h"

/* Where an option's value can come from. */
typedef enum {
    SCOPE_FLAG,     /* the command line alone */
    SCOPE_VARIABLE, /* also our own environment */
    SCOPE_PLAN,     /* also, for check --pid, that of the Tika which was sized with it */
} OptionScope;

typedef struct {
    const char *group; /* its heading in --help */
    const char *name;
    const ValueKind *kind;
    size_t field;      /* in Settings */
    unsigned commands; /* CommandId bits */
    const char *help;
    OptionScope scope;
} Option;

enum { MAX_OPTIONS = 64 };

/* Ends with an entry that has no name. */
extern const Option OPTIONS[];

#define VARIABLE_PREFIX "TIKA_SIZER_"

/* The name of an option's variable, as a new string. */
char *option_variable(const Option *option);
