/* A JVM's own word that it has run out of memory or crashed: one line, which it has a shell write to a FIFO in the
 * output directory. Unlike a file, a FIFO can be written through a read-only mount, and leaves nothing to clear up. */
#pragma once

#include "files/directory.h"

typedef enum {
    JVM_EVENT_NONE,
    JVM_EVENT_OUT_OF_MEMORY,
    JVM_EVENT_CRASH,
    JVM_EVENT_OCR_FAILED, /* from the OCR stand-in, which is about to end the JVM */
    JVM_EVENT_COUNT,
} JvmEvent;

/* Adds the options for that. A JVM runs these commands as well as any that the user has given it. */
void jvm_events_add_options(Strings *options, const char *directory);

/* Returns the FIFO, opened, in place of whatever had its name. The caller holds the directory's lock. */
int jvm_events_open(const Directory *directory);

/* Opens the one that is there. */
int jvm_events_join(const Directory *directory);

/* Only its owner can write to it, so it goes to the user of this directory of /proc. That may need root. */
int jvm_events_give(int fifo, const char *tika_dir);

/* For a process of Tika's: opens the FIFO in that directory without waiting, or returns a negative errno. */
int jvm_events_connect(const char *directory);
void jvm_events_send(const char *directory, JvmEvent event, pid_t pid);

/* The lines that wait in it. */
Strings jvm_events_read(int fifo);

JvmEvent jvm_event_parse(const char *line, pid_t *pid);
