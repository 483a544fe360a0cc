/* Decompresses an image with zstd, LZ4 or zlib. */
#include "fatbin/inspect/codec/decompress.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <zlib.h>

static bool fill_storage(struct decompressor *decompressor, const struct image *image) {
    struct span in = image->payload;
    uint8_t *out = decompressor->storage.data;
    uLongf size = decompressor->storage.size;
    if (image->compression == COMPRESSION_ZSTD)
        return ZSTD_decompressDCtx(decompressor->zstd, out, size, in.data, in.size) == size;
    if (image->compression == COMPRESSION_LZ4)
        return in.size <= INT_MAX && LZ4_decompress_safe((const char *)in.data, (char *)out,
                                                         (int)in.size, (int)size) == (int)size;
    return uncompress(out, &size, in.data, in.size) == Z_OK && size == decompressor->storage.size;
}

bool decompress_check_size(uint64_t size, struct text *why) {
    return size <= DECOMPRESSED_SIZE_LIMIT ||
           refuse(why, "an image claims %" PRIu64 " bytes, and the limit is %" PRIu64 " MiB", size,
                  DECOMPRESSED_SIZE_LIMIT >> 20);
}

static bool decompress_payload(struct decompressor *decompressor, const struct image *image,
                               struct text *why) {
    struct blob *storage = &decompressor->storage;
    uint64_t size = image_decompressed_size(image);
    decompressor->source = NULL;
    storage->size = 0;
    if (!decompress_check_size(size, why))
        return false;
    if (image->compression == COMPRESSION_ZSTD && !decompressor->zstd)
        storage->failed |= !(decompressor->zstd = ZSTD_createDCtx());
    if (!blob_extend(storage, size))
        return refuse(why, "out of memory for its %" PRIu64 " bytes", size);
    if (!fill_storage(decompressor, image))
        return refuse(why, "its compressed data is damaged");
    decompressor->source = image->payload.data;
    return true;
}

bool decompress(struct decompressor *decompressor, struct image *image, struct text *why) {
    if (image->compression == COMPRESSION_NONE)
        return true;
    bool is_held = image->part.index && decompressor->source == image->payload.data;
    if (!is_held && !decompress_payload(decompressor, image, why))
        return false;
    image->compression = COMPRESSION_NONE;
    image->payload = span_slice(blob_span(&decompressor->storage), image->part.offset, image->size);
    image->entry = (struct span){0};
    image->is_concatenated = false;
    image->part = (struct image_part){0};
    return true;
}

void decompressor_free(struct decompressor *decompressor) {
    blob_free(&decompressor->storage);
    ZSTD_freeDCtx(decompressor->zstd);
    *decompressor = (struct decompressor){0};
}
