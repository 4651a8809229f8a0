/* The temp files of a fork that is killed. Tika keeps them for a while or for good, and on a tmpfs they are memory. */
#pragma once

#include "guard/link.h"

/* Notes them in the report, while the victim still runs. */
void leftovers_note(const char *root, Kill *kill);

/* Removes them. This waits on the disk, so it is for the owner. */
void leftovers_remove(const char *root, const Kill *kill);
