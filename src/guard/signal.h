/* The one way in which the sizer signals a process. */
#pragma once

#include "live/tree.h"

/* Signals a member of Tika's tree, and never a process that has taken its id since. -ESRCH when it has ended. */
int signal_member(const char *root, const Member *member, int signal);
