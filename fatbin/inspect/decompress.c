/* Decompresses an image with zstd, LZ4 or zlib. */
#include "fatbin/inspect/decompress.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

/* Cuts the payload to what the data takes, where its header does not say. */
static bool fills(struct image *image, uint8_t *out) {
    struct span in = image->payload;
    uLongf size = image->size;
    if (image->compression == COMPRESSION_ZSTD) {
        if (bundle_is_unbounded(image))
            image->payload = in = span_slice(in, 0, ZSTD_findFrameCompressedSize(in.data, in.size));
        return ZSTD_decompress(out, size, in.data, in.size) == size;
    }
    if (image->compression == COMPRESSION_LZ4)
        return in.size <= INT_MAX && LZ4_decompress_safe((const char *)in.data, (char *)out,
                                                         (int)in.size, (int)size) == (int)size;
    return uncompress2(out, &size, in.data, &image->payload.size) == Z_OK && size == image->size;
}

/* `end` is where the compressed data ended. */
static bool expand(struct image *image, struct blob *storage, const uint8_t **end,
                   struct text *why) {
    if (image->compression == COMPRESSION_NONE)
        return true;
    if (image->size > DECOMPRESSED_SIZE_LIMIT)
        return refuse(why, "it claims %" PRIu64 " bytes, and the limit is %" PRIu64 " MiB",
                      image->size, DECOMPRESSED_SIZE_LIMIT >> 20);
    uint8_t *out = blob_extend(storage, image->size);
    if (!out)
        return refuse(why, "out of memory for its %" PRIu64 " bytes", image->size);
    if (!fills(image, out))
        return refuse(why, "its compressed data is damaged");
    *end = image->payload.data + image->payload.size;
    image->compression = COMPRESSION_NONE;
    image->payload = (struct span){out, image->size};
    image->entry = (struct span){0};
    return true;
}

bool decompress(struct image *image, struct blob *storage, struct text *why) {
    const uint8_t *end = NULL;
    return expand(image, storage, &end, why);
}

bool decompress_bundle(struct bundle_reader *reader, struct image *packed, struct blob *storage,
                       struct text *why) {
    const uint8_t *end = NULL;
    bool unbounded = bundle_is_unbounded(packed);
    if (!expand(packed, storage, &end, why))
        return false;
    if (unbounded)
        reader->end = (uint64_t)(end - reader->bytes.data);
    return span_starts_with(packed->payload, BUNDLE_MAGIC) ||
           refuse(why, "its compressed data is not a plain bundle");
}
