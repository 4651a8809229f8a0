/* Clocks, and one turn of a loop: the descriptors and the time that a process waits for. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <time.h>

#include "base/units.h"

static inline uint64_t timespec_ms(struct timespec time) {
    return (uint64_t)time.tv_sec * MS_PER_SECOND + (uint64_t)time.tv_nsec / 1000000;
}

static inline uint64_t clock_ms(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return timespec_ms(now);
}

static inline struct timespec ms_timespec(uint64_t milliseconds) {
    return (struct timespec){.tv_sec = (time_t)(milliseconds / MS_PER_SECOND),
                             .tv_nsec = (long)(milliseconds % MS_PER_SECOND) * 1000000};
}

static inline void clock_sleep_ms(uint64_t milliseconds) {
    struct timespec time = ms_timespec(milliseconds);
    nanosleep(&time, NULL);
}

#define NEVER UINT64_MAX

/* On the clock that the start times of processes have, and that no step of the wall clock moves. */
static inline uint64_t clock_now_ms(void) {
    return clock_ms(CLOCK_BOOTTIME);
}

typedef struct {
    struct pollfd fds[16];
    size_t count;
    uint64_t until_ms;
} Wait;

/* A negative descriptor is passed over. */
void wait_for_fd(Wait *wait, int fd);
void wait_at_most_until(Wait *wait, uint64_t when_ms);

/* Sleeps until a descriptor can be read, or the time has come. */
void wait_sleep(Wait *wait);
bool wait_woke_for(const Wait *wait, int fd);

/* The same for one descriptor. Returns whether it can be read. */
bool wait_readable(int fd, uint64_t until_ms);

/* Blocks the signals, whose list ends in 0, and returns a descriptor from which signals_take() reads them. */
int signals_open(const int *signals);

/* The next signal that waits, or 0. */
int signals_take(int fd);
