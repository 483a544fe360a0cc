/* Reads parts of a zstd or zlib stream, so that a large bundle need not fit in memory. */
#ifndef FATBIN_INSPECT_CODEC_DECOMPRESS_STREAM_H
#define FATBIN_INSPECT_CODEC_DECOMPRESS_STREAM_H

#include "fatbin/format/image.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* Starts zeroed, and can be reused for another stream. */
struct decompress_stream {
    struct span input;
    bool is_zstd, ended;
    size_t consumed;
    uint64_t produced;
    ZSTD_DCtx *zstd;
    z_stream zlib;
    bool zlib_open;
};

/* Writes `size` bytes from `offset` in the decompressed data to `out`. Seeking backwards restarts
 * the stream. Returns false if the data is damaged or too short, or memory ran out. */
bool decompress_stream_read(struct decompress_stream *decoder, const struct image *compressed,
                            uint64_t offset, uint8_t *out, size_t size);

/* Reads on to `compressed->size`, and returns whether the stream ends there. */
bool decompress_stream_finish(struct decompress_stream *decoder, const struct image *compressed);

/* Reads on to the end of the stream that was last read, and gives its size. 0 if it is damaged, or
 * has more than `limit` bytes. */
uint64_t decompress_stream_size(struct decompress_stream *decoder, uint64_t limit);

void decompress_stream_free(struct decompress_stream *decoder);

#endif
