/* The variables and files that a process sees: ours, or Tika's through /proc. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings variables; /* NAME=value */
    char *proc_dir;    /* NULL for our own files */
} ProcessEnv;

ProcessEnv process_env_own(void);

/* The value of a variable, or NULL when it is unset or empty. */
const char *process_env_variable(const ProcessEnv *env, const char *name);

/* A new string with the path at which we reach what the process calls `path`. */
char *process_env_path(const ProcessEnv *env, const char *path);

void process_env_free(ProcessEnv *env);
