#include "daemon/remedies.h"

#include <fcntl.h>
#include <syslog.h>

#include "base/log.h"
#include "tika/names.h"

/* How often Tika is looked at: while a page waits or a JVM collects, near the trip line, and while a tesseract runs. */
enum { STEP_MS = 100, NEAR_STEP_MS = 500, RUNNING_STEP_MS = 1000 };

void remedies_place_stand_in(Remedies *remedies, const Directory *directory, Placement placement) {
    struct stat status;
    if (!remedies->placed || fstatat(directory->fd, STAND_IN_NAME, &status, AT_SYMLINK_NOFOLLOW) < 0)
        remedies->placed = stand_in_place(directory, placement, &remedies->place_error) == 0;
}

static uint64_t next_step_ms(const Remedies *remedies) {
    if (remedies->queue.counts.waiting || shrinker_is_busy(&remedies->shrinker))
        return remedies->stepped_ms + STEP_MS;
    if (remedies->near)
        return remedies->stepped_ms + NEAR_STEP_MS;
    return remedies->queue.count ? remedies->stepped_ms + RUNNING_STEP_MS : NEVER;
}

void remedies_prepare(const Remedies *remedies, Wait *wait) {
    wait_for_fd(wait, remedies->queue.events);
    wait_at_most_until(wait, next_step_ms(remedies));
}

static void take_queue_news(Queue *queue, Monitor *monitor) {
    uint64_t timeouts = queue->counts.timeouts;
    queue_take_news(queue, monitor->root, &monitor->sample);
    if (queue->counts.timeouts == timeouts)
        return;
    log_line(LOG_WARNING, "ocr: Tika gave up on a page after %ju s, and goes on without its text",
             (uintmax_t)((queue->counts.timed_out_age_ms + MS_PER_SECOND / 2) / MS_PER_SECOND));
    monitor->news = true;
}

void remedies_dispatch(Remedies *remedies, Monitor *monitor, const Wait *wait) {
    const Sample *sample = &monitor->sample;
    const GuardConfig *config = &monitor->config;
    Shrinker *shrinker = &remedies->shrinker;
    if (wait_woke_for(wait, remedies->queue.events) || clock_now_ms() >= next_step_ms(remedies))
        monitor_look(monitor);
    else if (sample->taken_ms <= remedies->stepped_ms)
        return;
    remedies->stepped_ms = clock_now_ms();
    if (!monitor->guards)
        return;

    take_queue_news(&remedies->queue, monitor);
    Capacity capacity = {
        .cpus = remedies->cpus, .room_bytes = guard_room_bytes(config, &sample->use), .now_ms = clock_now_ms()};
    Admission admission = queue_give_turns(&remedies->queue, capacity, false);
    remedies->lacked_room_ms = admission == ADMIT_NO_ROOM ? capacity.now_ms : remedies->lacked_room_ms;
    remedies->near = guard_is_near(config, &sample->use);
    Urgency urgency = admission != ADMIT_NOBODY ? SHRINK_NOW : remedies->near ? SHRINK_IF_NEAR : SHRINK_IF_IDLE;
    int failure = shrinker->failure;
    if (config->trip_bytes != UNLIMITED) /* else it may be anybody's Tika */
        shrinker_step(shrinker, monitor->root, sample, urgency);
    monitor->news |= shrinker->failure != failure;
    capacity.last_active_ms = shrinker_last_active_ms(shrinker);
    if (admission == ADMIT_OVER_BUDGET && !shrinker_is_busy(shrinker))
        queue_give_turns(&remedies->queue, capacity, true);
}

void remedies_free(Remedies *remedies) {
    queue_close(&remedies->queue);
    shrinker_free(&remedies->shrinker);
}
