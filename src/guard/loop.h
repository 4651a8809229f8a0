/* The guard: a process that looks at Tika's memory, and ends one process before the kernel ends them all.
 *
 * It never waits on a disk, a log or the network. All of that is its owner's work. */
#pragma once

#include "guard/link.h"

/* Guards until the owner's end of the link closes. Fails only at the start. */
int guard_loop(const char *root, int link);
