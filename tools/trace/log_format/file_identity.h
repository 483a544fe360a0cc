/* Tells one build of a program or library from another, so that a rebuilt file gives no lines. */
#ifndef TOOLS_TRACE_LOG_FORMAT_FILE_IDENTITY_H
#define TOOLS_TRACE_LOG_FORMAT_FILE_IDENTITY_H

#include "util/span.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MAX_BUILD_ID_SIZE = 32
};

/* A build id in hexadecimal, or "SIZE-SECONDS.NANOSECONDS" for a file that has none. It is "" if
 * neither is known. */
struct file_identity {
    char chars[2 * MAX_BUILD_ID_SIZE + 1];
};

static inline struct file_identity identity_of_build_id(struct span id) {
    struct file_identity identity = {""};
    for (size_t i = 0; id.size <= MAX_BUILD_ID_SIZE && i < id.size; i++)
        snprintf(identity.chars + 2 * i, 3, "%02x", id.data[i]);
    return identity;
}

static inline struct file_identity identity_of_status(const struct stat *status) {
    struct file_identity identity;
    snprintf(identity.chars, sizeof identity.chars, "%jd-%jd.%09ld", (intmax_t)status->st_size,
             (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
    return identity;
}

static inline bool is_build_id(const char *identity) {
    return identity[0] && !strchr(identity, '-');
}

#endif
