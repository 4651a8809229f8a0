/* Sources for sd-event: one-shot timers in milliseconds, and signals. */
#pragma once

#include <stdint.h>
#include <systemd/sd-event.h>

/* Adds a timer that is not yet set. */
int timer_new(sd_event *event, sd_event_source **timer, sd_event_time_handler_t handler, void *context);

/* Sets the timer to fire once, this long from now, in place of any earlier time. */
void timer_set(sd_event_source *timer, uint64_t delay_ms);

/* Blocks the signal, and has the loop take it. Without a handler, it ends the loop. */
int signal_source_add(sd_event *event, int signal, sd_event_signal_handler_t handler, void *context);
