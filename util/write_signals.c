/* Keeps a library's own writes from raising SIGPIPE or SIGXFSZ in the program that hosts it. */
#include "util/write_signals.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

static const int raised_by_writes[] = {SIGPIPE, SIGXFSZ};

void write_signals_block(struct write_signals *saved) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(raised_by_writes); i++)
        sigaddset(&set, raised_by_writes[i]);
    pthread_sigmask(SIG_BLOCK, &set, &saved->mask);
    sigpending(&saved->pending);
}

/* A signal that was pending before is the program's, and stays. */
void write_signals_discard(const struct write_signals *saved) {
    int error = errno;
    sigset_t ours;
    sigemptyset(&ours);
    for (size_t i = 0; i < COUNT_OF(raised_by_writes); i++)
        if (!sigismember(&saved->pending, raised_by_writes[i]))
            sigaddset(&ours, raised_by_writes[i]);
    while (sigtimedwait(&ours, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
    errno = error;
}

bool write_without_signals(int file, struct span bytes) {
    struct write_signals signals;
    write_signals_block(&signals);
    while (bytes.size) {
        ssize_t count = write(file, bytes.data, bytes.size);
        if (count < 0 && errno != EINTR)
            break;
        bytes = span_from(bytes, count > 0 ? (size_t)count : 0);
    }
    write_signals_discard(&signals);
    return bytes.size == 0;
}
