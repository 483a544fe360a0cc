/* Unpacks a stream into a scratch file, for what cannot be read as a stream. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_SCRATCH_STREAM_H
#define FATBIN_INSPECT_SEARCH_UNPACK_SCRATCH_STREAM_H

#include "fatbin/inspect/scratch.h"
#include "fatbin/inspect/search/search.h"
#include "fatbin/inspect/search/unpack/stream.h"

enum {
    MAX_MEMBER_GIB = 8,
    MAX_PACKAGE_GIB = 64 /* for one that comes from a pipe, and for an image's layer */
};

/* Appends the rest of the stream, and shows the progress under `path`. Fails the stream if it
 * cannot, or if that has more than `max_gib`. */
bool scratch_append(struct scratch *scratch, struct stream *stream, unsigned max_gib,
                    const struct search *search, const char *path, struct extent *extent);

#endif
