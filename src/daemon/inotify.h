/* inotify on the paths that the sources name. Any event means "read everything again", so an overflow loses nothing. */
#pragma once

#include <systemd/sd-event.h>

#include "base/text.h"

typedef struct {
    sd_event *event;
    void (*on_change)(void *context);
    void *context;

    sd_event_source *source; /* NULL while there is no inotify instance */
    int *descriptors;
    size_t count;
    int failure; /* a negative errno while some path that exists is not watched */
} Inotify;

/* Watches exactly those of the paths that exist. Returns whether one of them was not watched before, in which case a
 * change to it may have been missed. */
bool inotify_follow(Inotify *inotify, const Strings *paths);

void inotify_free(Inotify *inotify);
