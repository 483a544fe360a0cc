/* Finds out whether the process has run out of file descriptors. dlopen and the drivers report that
 * as a missing file or device. */
#ifndef UTIL_PROCESS_DESCRIPTORS_H
#define UTIL_PROCESS_DESCRIPTORS_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* EMFILE or ENFILE if no file can be opened now, else 0. */
static inline int descriptor_shortage(void) {
    int file = open("/", O_PATH | O_CLOEXEC);
    if (file < 0)
        return errno == EMFILE || errno == ENFILE ? errno : 0;
    close(file);
    return 0;
}

#endif
