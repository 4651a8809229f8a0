/* How a process has ended that is not our child. */
#pragma once

#include "proc/process.h"

enum { EXIT_STATUS_UNKNOWN = -1 };

/* A pidfd for this very process, which is readable once it has ended. Negative where it has, or there are none. */
int exit_watch(const char *root, const Process *process);

/* Its status as wait() gives it. From Linux 6.15 the pidfd has that once the process has been waited for. Any kernel
 * has it until then, which is seldom long enough. */
int exit_status(const char *root, const Process *process, int pidfd);
