/* A scratch file has no name, and takes what may be too large to keep in memory. */
#ifndef FATBIN_INSPECT_SCRATCH_H
#define FATBIN_INSPECT_SCRATCH_H

#include "util/span.h"

/* Starts zeroed. It is in memory while it is small, and in TMPDIR after that. */
struct scratch {
    int file;
    uint64_t size;
    bool is_open, is_on_disk;
};

/* These two leave the cause of a failure in errno. The first opens the file for `size` more bytes,
 * and the second appends some. */
bool scratch_make_room(struct scratch *scratch, uint64_t size);
bool scratch_write(struct scratch *scratch, struct span chunk);
void scratch_close(struct scratch *scratch);

#endif
