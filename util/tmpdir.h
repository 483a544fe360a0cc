/* The directory for temporary files. */
#ifndef UTIL_TMPDIR_H
#define UTIL_TMPDIR_H

#include <stdlib.h>

static inline const char *temporary_root(void) {
    const char *directory = secure_getenv("TMPDIR");
    return directory && directory[0] ? directory : "/tmp";
}

#endif
