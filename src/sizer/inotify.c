#include "sizer/inotify.h"

#include <errno.h>
#include <sys/inotify.h>

#include "base/cleanup.h"

/* Written, replaced or removed; in a directory, a link swapped into it. */
#define CHANGES (IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_MOVED_TO | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)

bool inotify_changed(const Inotify *inotify) {
    /* One read for each turn of the loop, so that a storm cannot keep signals waiting. */
    char buffer[16384] __attribute__((aligned(__alignof__(struct inotify_event))));
    ssize_t length = read(inotify->fd, buffer, sizeof buffer);
    bool changed = false;
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        changed = changed || event->mask != IN_IGNORED; /* the echo of a watch that we removed */
        at += (ssize_t)(sizeof *event + event->len);
    }
    return changed;
}

static bool contains(const int *descriptors, size_t count, int wanted) {
    for (size_t i = 0; i < count; i++)
        if (descriptors[i] == wanted)
            return true;
    return false;
}

bool inotify_follow(Inotify *inotify, const Strings *paths) {
    if (inotify->fd < 0 && paths->count > 0)
        inotify->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    inotify->failure = inotify->fd < 0 && paths->count > 0 ? -errno : 0;
    if (inotify->fd < 0)
        return false;

    int fd = inotify->fd;
    int *descriptors = NULL;
    size_t count = 0;
    bool added = false;
    for (size_t i = 0; i < paths->count; i++) {
        int descriptor = inotify_add_watch(fd, paths->items[i], CHANGES);
        if (descriptor < 0) {
            inotify->failure = errno == ENOSPC || errno == ENOMEM ? -errno : inotify->failure;
            continue;
        }
        added = added || !contains(inotify->descriptors, inotify->count, descriptor);
        descriptors = array_grow(descriptors, count, sizeof *descriptors);
        descriptors[count++] = descriptor;
    }
    for (size_t i = 0; i < inotify->count; i++)
        if (!contains(descriptors, count, inotify->descriptors[i]))
            inotify_rm_watch(fd, inotify->descriptors[i]);
    free(inotify->descriptors);
    inotify->descriptors = descriptors;
    inotify->count = count;
    return added;
}

void inotify_free(Inotify *inotify) {
    close_fd(&inotify->fd);
    free(inotify->descriptors);
    *inotify = (Inotify){.fd = -1};
}
