#pragma once

#include <stdint.h>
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
