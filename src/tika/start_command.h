/* The command that exec is to run: java itself, a shell line or a script. */
#pragma once

#include "tika/java.h"

typedef struct {
    Java java;         /* its main is NULL unless a java command was found; its argfiles are spelled out */
    Strings late_args; /* those of its JVM options that come after parent.args */
    Text source;       /* the shell line or the script, if it is one */

    /* Where Tika's arguments begin among the operands, if those reach Tika as they are. Else 0. */
    size_t passed_from;
    bool needs_name; /* the shell takes the first operand that is added as its $0 */
    bool certain;    /* nothing that the sizer cannot see adds to the java command */
} StartCommand;

/* `operands` ends in NULL. */
StartCommand start_command_read(char *const *operands, const ProcessEnv *env);
void start_command_free(StartCommand *command);

/* Whether it may read a variable that java itself does not. */
bool start_command_may_read(const StartCommand *command, const char *variable);

/* Puts `path` in place of the config that the words give Tika, or adds it. Returns false where that cannot be done. */
bool start_command_set_config(const StartCommand *command, const char *path, Strings *words);
