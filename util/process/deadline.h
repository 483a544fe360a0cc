/* Helpers for polling until a deadline. Times are in nanoseconds of CLOCK_MONOTONIC. */
#ifndef UTIL_PROCESS_DEADLINE_H
#define UTIL_PROCESS_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)

static inline int64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* Sleeps a little longer each time, up to a millisecond. False once `deadline` has passed.
 * Unlike nanosleep it is no cancellation point, so a call that polls is never left half done. */
static inline bool pause_before(int64_t deadline, unsigned *pauses) {
    if (clock_now() >= deadline)
        return false;
    struct timespec pause = {.tv_nsec = 1000L << (*pauses < 10 ? (*pauses)++ : 10)};
    syscall(SYS_nanosleep, &pause, NULL);
    return true;
}

#endif
