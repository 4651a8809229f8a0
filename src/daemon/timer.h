/* One-shot timers on sd-event, in milliseconds. */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* Adds a timer that is not yet set. */
int timer_new(sd_event *event, sd_event_source **timer, sd_event_time_handler_t handler, void *context);

/* Sets the timer to fire once, this long from now, in place of any earlier time. */
void timer_set(sd_event_source *timer, uint64_t delay_ms);
