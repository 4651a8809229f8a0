/* A JVM's own word that it has run out of memory or crashed: one line, which it has a shell write to a FIFO in the
 * output directory. Unlike a file, a FIFO can be written through a read-only mount, and leaves nothing to clear up. */
#pragma once

#include <sys/types.h>

#include "output/directory.h"

typedef enum { MARK_NONE, MARK_OUT_OF_MEMORY, MARK_CRASH } Mark;

/* Adds the options for that. A JVM runs these commands as well as any that the user has given it. */
void marks_add_options(Strings *options, const char *directory);

/* Returns the FIFO, opened, in place of whatever had its name. The caller holds the directory's lock. */
int marks_open(const Directory *directory);

/* The lines that wait in it. */
Strings marks_read(int fifo);

Mark mark_parse(const char *line, pid_t *pid);
