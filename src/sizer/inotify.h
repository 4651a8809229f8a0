/* inotify on the paths that the sources name. Any event means "read everything again", so an overflow loses nothing. */
#pragma once

#include "base/text.h"

typedef struct {
    int fd; /* negative while there is no inotify instance */
    int *descriptors;
    size_t count;
    int failure; /* a negative errno while some path that exists is not watched */
} Inotify;

/* Watches exactly those of the paths that exist. Returns whether one of them was not watched before, in which case a
 * change to it may have been missed. */
bool inotify_follow(Inotify *inotify, const Strings *paths);

/* Takes the events that wait, and says whether any tells of a change. */
bool inotify_changed(const Inotify *inotify);

void inotify_free(Inotify *inotify);
