/* Decompresses an image with zstd, LZ4 or zlib. */
#include "fatbin/inspect/codec/decompress.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

static bool decompress_into(const struct image *image, uint8_t *out) {
    struct span in = image->payload;
    uLongf size = image->size;
    if (image->compression == COMPRESSION_ZSTD)
        return ZSTD_decompress(out, size, in.data, in.size) == size;
    if (image->compression == COMPRESSION_LZ4)
        return in.size <= INT_MAX && LZ4_decompress_safe((const char *)in.data, (char *)out,
                                                         (int)in.size, (int)size) == (int)size;
    return uncompress(out, &size, in.data, in.size) == Z_OK && size == image->size;
}

bool decompress_check_size(uint64_t size, struct text *why) {
    return size <= DECOMPRESSED_SIZE_LIMIT ||
           refuse(why, "an image claims %" PRIu64 " bytes, and the limit is %" PRIu64 " MiB", size,
                  DECOMPRESSED_SIZE_LIMIT >> 20);
}

bool decompress(struct image *image, struct blob *storage, struct text *why) {
    if (image->compression == COMPRESSION_NONE)
        return true;
    if (!decompress_check_size(image->size, why))
        return false;
    uint8_t *out = blob_extend(storage, image->size);
    if (!out)
        return refuse(why, "out of memory for its %" PRIu64 " bytes", image->size);
    if (!decompress_into(image, out))
        return refuse(why, "its compressed data is damaged");
    image->compression = COMPRESSION_NONE;
    image->payload = (struct span){out, image->size};
    image->entry = (struct span){0};
    return true;
}
