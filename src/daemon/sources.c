#include "daemon/sources.h"

#include "base/clock.h"

/* sd-event's default lets a timer be 250 ms late. */
enum { US_PER_MS = 1000, ACCURACY_US = 1000 };

int timer_new(sd_event *event, sd_event_source **timer, sd_event_time_handler_t handler, void *context) {
    int r = sd_event_add_time(event, timer, CLOCK_MONOTONIC, 0, ACCURACY_US, handler, context);
    return r < 0 ? r : sd_event_source_set_enabled(*timer, SD_EVENT_OFF);
}

void timer_set(sd_event_source *timer, uint64_t delay_ms) {
    sd_event_source_set_time(timer, (clock_ms(CLOCK_MONOTONIC) + delay_ms) * US_PER_MS);
    sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

int signal_source_add(sd_event *event, int signal, sd_event_signal_handler_t handler, void *context) {
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signal);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    return sd_event_add_signal(event, NULL, signal, handler, context);
}
