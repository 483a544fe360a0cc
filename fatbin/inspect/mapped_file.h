/* Maps a file into memory, and keeps little of a large one resident. */
#ifndef FATBIN_INSPECT_MAPPED_FILE_H
#define FATBIN_INSPECT_MAPPED_FILE_H

#include "util/blob.h"

#include <stdatomic.h>

#define PIPE_LIMIT (UINT64_C(2) << 30)

/* Starts zeroed, or with `bytes` set to the caller's memory. */
struct mapped_file {
    struct mapped_file *next;
    struct span bytes;
    bool mapped;
    struct blob copy; /* of a pipe */
    _Atomic uint64_t touched;
};

/* Returns an errno value. A pipe is read only with `pipes`, and reading stops early if its first
 * bytes are of no known format. */
int mapped_file_open(struct mapped_file *mapping, const char *path, bool pipes);
void mapped_file_close(struct mapped_file *mapping);

/* Notes that about this many bytes have been read, and now and then drops the mapping's pages. */
void mapped_file_touch(struct mapped_file *mapping, uint64_t size);

#endif
