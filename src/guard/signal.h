/* The one way in which the sizer signals a process. */
#pragma once

#include "live/tree.h"

/* Signals a member of Tika's tree, and never a process that has taken its id since. -ESRCH when it has ended. */
int signal_member(const char *root, const Member *member, int signal);

/* Frees the memory of a member that has been killed, without waiting for it to be scheduled. It needs Linux 5.15, and
 * does nothing to a process that is not dying. */
void signal_release_memory(const Member *member);
