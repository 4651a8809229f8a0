/* The mount table of a process. */
#pragma once

#include "base/error.h"
#include "base/units.h"

/* The kernel allows 100,000 mounts by default, and this holds them at 600 bytes each. */
#define MAX_MOUNTINFO_BYTES (64 * MIB)

/* The strings point into the line. */
typedef struct {
    const char *root; /* the directory of the file system that is mounted */
    const char *point;
    const char *type;
    const char *options; /* the file system's own: for cgroup v1, its controllers */
} Mount;

/* Cuts a line into a Mount. Returns false for a line of another form. */
bool mountinfo_parse_line(char *line, Mount *mount);

/* Calls `visit` for each mount, in the order of mounting, in constant memory. Returns how many there are, which for
 * a missing table is none. */
int mountinfo_read(const char *proc_dir, void (*visit)(const Mount *mount, void *context), void *context, Error *error);
