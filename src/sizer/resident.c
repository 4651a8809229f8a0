#include "sizer/resident.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "output/names.h"
#include "output/socket.h"
#include "tika/json_text.h"

enum { STORE_GAP_MS = 60000 };

static int start_guard(Resident *resident, const char *root, Error *error) {
    Owner *owner = &resident->owner;
    owner->root = root;
    owner->on_report = observer_take_report;
    owner->listener = &resident->observer;
    int r = owner_start(owner, error);
    if (r < 0)
        return r;
    r = epoll_add(resident->events, owner->events);
    resident->owns_guard = r == 0;
    return r < 0 ? error_system(error, r, "cannot start the guard") : 0;
}

int resident_start(Resident *resident, const Inputs *inputs, Error *error) {
    const Settings *settings = &inputs->settings;
    resident->listener = -1;
    resident->stored_ms = clock_ms(CLOCK_BOOTTIME);
    resident->events = epoll_create1(EPOLL_CLOEXEC);
    int r = resident->events < 0 ? error_system(error, -errno, "cannot observe Tika")
                                 : observer_start(&resident->observer, settings->root, error);
    if (r < 0)
        return r;
    epoll_add(resident->events, resident->observer.events);
    json_auto_t *stored = status_load(settings->output_dir);
    resident->observer.record = record_from_json(stored);
    return settings->policy.guard ? start_guard(resident, settings->root, error) : 0;
}

void resident_stop(Resident *resident) {
    if (!resident->events)
        return;
    owner_stop(&resident->owner);
    observer_stop(&resident->observer);
    close_fd(&resident->listener);
    close_fd(&resident->events);
    resident->events = 0;
}

void resident_listen(Resident *resident, const Inputs *inputs, const Directory *directory) {
    if (inputs_observe(inputs))
        observer_listen(&resident->observer, directory);
    if (resident->listener >= 0 && directory_has(directory, SOCKET_NAME, S_IFSOCK))
        return;
    epoll_close(resident->events, &resident->listener);
    resident->listener = socket_listen(directory);
    resident->listen_failure =
        resident->listener < 0 ? resident->listener : epoll_add(resident->events, resident->listener);
}

void resident_review(const Resident *resident, Findings *findings) {
    AUTO_FREE char *unreachable = str_format("nobody can ask whether it runs, as its socket cannot be made (%s)",
                                             strerror(-resident->listen_failure));
    owner_review(&resident->owner, findings);
    if (resident->listen_failure)
        RAISE(findings, FINDING_GUARD_BLIND, unreachable,
              "put the output directory on a tmpfs or a local disk that has room");
}

json_t *resident_status(Resident *resident, const Snapshot *snapshot) {
    observer_look(&resident->observer);
    return status_to_json(snapshot, &resident->observer, &resident->owner);
}

static Text status_text(Resident *resident, const Snapshot *snapshot) {
    json_auto_t *status = resident_status(resident, snapshot);
    Text text = {0};
    json_text_add(&text, status);
    return text;
}

/* Tika does not need the file, so a failure to write it is no finding. */
void resident_store(Resident *resident, const Snapshot *snapshot, const Directory *directory) {
    Observer *observer = &resident->observer;
    uint64_t now_ms = clock_ms(CLOCK_BOOTTIME);
    bool due = observer->looked_ms > resident->stored_ms && now_ms - resident->stored_ms >= STORE_GAP_MS;
    if (!(due || observer->record_urgent) || !observer->record.load.used_bytes || directory->fd < 0)
        return;
    AUTO(batch_free) Batch batch = {0};
    batch_add(&batch, SEEN_NAME, status_text(resident, snapshot), ACCESS_PUBLIC);
    directory_write(directory, &batch, &(Error){0});
    observer->record_urgent = false;
    resident->stored_ms = clock_ms(CLOCK_BOOTTIME);
}

static bool is_readable(int fd) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

bool resident_dispatch(Resident *resident, const Snapshot *snapshot, const Directory *directory) {
    bool news = resident->owns_guard && owner_dispatch(&resident->owner);
    if (is_readable(resident->observer.events))
        observer_dispatch(&resident->observer);
    if (is_readable(resident->listener)) {
        AUTO(text_free) Text answer = status_text(resident, snapshot);
        socket_answer(resident->listener, &answer);
    }
    resident_store(resident, snapshot, directory);
    return news;
}

void resident_leave(Resident *resident, const Snapshot *snapshot, const Directory *directory) {
    observer_settle_all(&resident->observer);
    resident->observer.record_urgent = resident->observer.looked_ms > 0;
    resident_store(resident, snapshot, directory);
}
