/* A JVM's own word that it has run out of memory or crashed: one line, which it has a shell write to a FIFO in the
 * output directory. Unlike a file, a FIFO can be written through a read-only mount, and leaves nothing to clear up. */
#pragma once

#include "files/directory.h"

typedef enum { JVM_EVENT_NONE, JVM_EVENT_OUT_OF_MEMORY, JVM_EVENT_CRASH } JvmEvent;

/* Adds the options for that. A JVM runs these commands as well as any that the user has given it. */
void jvm_events_add_options(Strings *options, const char *directory);

/* Returns the FIFO, opened, in place of whatever had its name. The caller holds the directory's lock. */
int jvm_events_open(const Directory *directory);

/* Opens the one that is there. */
int jvm_events_join(const Directory *directory);

/* Only its owner can write to it, so it goes to the user of this directory of /proc. That may need root. */
int jvm_events_give(int fifo, const char *tika_dir);

/* The lines that wait in it. */
Strings jvm_events_read(int fifo);

JvmEvent jvm_event_parse(const char *line, pid_t *pid);
