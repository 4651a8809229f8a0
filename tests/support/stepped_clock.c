/* Preloaded, this steps one program's wall clock by the length of a file: $STEP_SECONDS for each of its bytes. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now) {
    int r = (int)syscall(SYS_clock_gettime, clock, now);
    struct stat steps;
    if (r == 0 && clock == CLOCK_REALTIME && stat(getenv("STEP_FILE") ?: "", &steps) == 0)
        now->tv_sec += steps.st_size * strtol(getenv("STEP_SECONDS") ?: "0", NULL, 10);
    return r;
}
