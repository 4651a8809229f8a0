/* The variables and files that a process sees: ours, or Tika's through /proc. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings variables; /* NAME=value */
    char *proc_dir;    /* NULL for our own files */
} View;

View view_own(void);

/* The value of a variable, or NULL when it is unset or empty. */
const char *view_variable(const View *view, const char *name);

/* A new string with the path at which we reach what the process calls `path`. */
char *view_path(const View *view, const char *path);

void view_free(View *view);
