/* The table of commands. */
#pragma once

/* Bits, so that an option can name the commands that take it. */
typedef enum {
    COMMAND_PLAN = 1 << 0,
    COMMAND_WRITE = 1 << 1,
    COMMAND_WATCH = 1 << 2,
    COMMAND_EXEC = 1 << 3,
    COMMAND_READY = 1 << 4,
    COMMAND_CHECK = 1 << 5,
    COMMAND_SUGGEST = 1 << 6,
    COMMAND_INSTALL = 1 << 7,
    COMMAND_COMPLETION = 1 << 8,
    COMMAND_STATUS = 1 << 9,
    COMMAND_METRICS = 1 << 10,
    COMMAND_HEALTH = 1 << 11,
    COMMAND_DRAIN = 1 << 12,
} CommandId;

typedef struct {
    CommandId id;
    const char *name;
    const char *usage;   /* what follows the name */
    const char *operand; /* what must follow the options, if anything */
    const char *summary;
    const char *examples;
} Command;

/* Ends with an entry that has no name. */
extern const Command COMMANDS[];

/* Those that ask a daemon, and look for its directory. */
#define ASKING (COMMAND_STATUS | COMMAND_METRICS | COMMAND_HEALTH | COMMAND_DRAIN)
