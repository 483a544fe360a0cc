/* Decompresses an image with zstd, LZ4 or zlib. */
#ifndef FATBIN_INSPECT_CODEC_DECOMPRESS_H
#define FATBIN_INSPECT_CODEC_DECOMPRESS_H

#include "fatbin/inspect/codec/decompress_stream.h"
#include "util/blob.h"

/* Images are refused above this size; the largest seen in vendor libraries have 134 MB. */
#define DECOMPRESSED_SIZE_LIMIT (UINT64_C(512) << 20)

/* Starts zeroed. It holds what it decompressed last, so that the concatenated images of an entry
 * are decompressed once. */
struct decompressor {
    struct blob storage;
    const uint8_t *source; /* the payload that `storage` is from */
    struct decompress_stream stream;
};

bool decompress_check_size(uint64_t size, struct text *why);

/* If `image` is compressed, turns it into a standalone image, which is valid until the next call.
 */
bool decompress(struct decompressor *decompressor, struct image *image, struct text *why);

/* Extends `start`, which is empty at first, to at least `size` bytes of an image that is compressed
 * with zstd or LZ4 and not concatenated. Its address stays the same. Returns false if the image is
 * shorter or damaged. */
bool decompress_start(struct decompressor *decompressor, const struct image *image, uint64_t size,
                      struct span *start);

void decompressor_free(struct decompressor *decompressor);

#endif
