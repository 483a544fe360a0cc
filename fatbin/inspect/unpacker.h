/* Reads parts of a zstd or zlib stream, so that a large bundle need not fit in memory. */
#ifndef FATBIN_INSPECT_UNPACKER_H
#define FATBIN_INSPECT_UNPACKER_H

#include "fatbin/image.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* Starts zeroed, and may serve one stream after another. */
struct unpacker {
    struct span input;
    bool is_zstd, ended;
    size_t consumed;
    uint64_t produced;
    ZSTD_DCtx *zstd;
    z_stream zlib;
    bool zlib_open;
};

/* Writes `size` bytes from `offset` in the decompressed data to `out`. Going back starts the stream
 * again. False if the data is damaged or ends before, or memory ran out. */
bool unpack(struct unpacker *unpacker, const struct image *packed, uint64_t offset, uint8_t *out,
            size_t size);

/* Reads on to `packed->size`, and tells whether the stream ends there. */
bool unpack_to_end(struct unpacker *unpacker, const struct image *packed);

/* Reads on to the end of the stream that was last read, and gives its size. 0 if it is damaged, or
 * has more than `limit` bytes. */
uint64_t unpack_size(struct unpacker *unpacker, uint64_t limit);

void unpacker_free(struct unpacker *unpacker);

#endif
