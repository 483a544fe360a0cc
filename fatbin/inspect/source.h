/* The bytes of a file, mapped in a way that keeps little of a large one in memory. */
#ifndef FATBIN_INSPECT_SOURCE_H
#define FATBIN_INSPECT_SOURCE_H

#include "fatbin/blob.h"

#include <stdatomic.h>

#define PIPE_LIMIT (UINT64_C(2) << 30)

/* Starts zeroed, or with `bytes` set to the caller's memory. */
struct source {
    struct source *next;
    struct span bytes;
    bool mapped;
    struct blob copy; /* of a pipe */
    _Atomic uint64_t touched;
};

/* Returns an errno value. A pipe is read only with `pipes`, and only as far as it takes to tell
 * that it holds nothing of ours. */
int source_open(struct source *source, const char *path, bool pipes);
void source_close(struct source *source);

/* Notes that about this many bytes have been read, and now and then drops the mapping's pages. */
void source_touch(struct source *source, uint64_t size);

#endif
