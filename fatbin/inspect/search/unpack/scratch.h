/* A scratch file has no name, and takes what must be unpacked before it can be read. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_SCRATCH_H
#define FATBIN_INSPECT_SEARCH_UNPACK_SCRATCH_H

#include "fatbin/inspect/search/search.h"
#include "fatbin/inspect/search/unpack/stream.h"

/* Starts zeroed. It is in memory while it is small, and in TMPDIR after that. */
struct scratch {
    int file;
    uint64_t size;
    bool is_open, is_on_disk;
};

enum {
    MAX_MEMBER_GIB = 8,
    MAX_PACKAGE_GIB = 64 /* for one that comes from a pipe, and for an image's layer */
};

/* Appends the rest of the stream, and shows the progress under `path`. Fails the stream if it
 * cannot, or if that has more than `max_gib`. */
bool scratch_append(struct scratch *scratch, struct stream *stream, unsigned max_gib,
                    const struct search *search, const char *path, struct extent *extent);
void scratch_close(struct scratch *scratch);

#endif
