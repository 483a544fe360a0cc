/* Decompresses an image with zstd, LZ4 or zlib. */
#include "fatbin/inspect/codec/decompress.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>

enum {
    START_STEP = 16 << 10
};

static bool fill_storage(struct decompressor *decompressor, const struct image *image) {
    struct span in = image->payload;
    uint8_t *out = decompressor->storage.data;
    uLongf size = decompressor->storage.size;
    if (image->compression == COMPRESSION_ZSTD)
        return ZSTD_decompressDCtx(decompressor->stream.zstd, out, size, in.data, in.size) == size;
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

static bool make_room(struct decompressor *decompressor, const struct image *image,
                      struct text *why) {
    struct blob *storage = &decompressor->storage;
    uint64_t size = image_decompressed_size(image);
    decompressor->source = decompressor->stream.input.data = NULL;
    storage->size = 0;
    if (!decompress_check_size(size, why))
        return false;
    if (image->compression == COMPRESSION_ZSTD && !decompressor->stream.zstd)
        storage->failed |= !(decompressor->stream.zstd = ZSTD_createDCtx());
    return blob_extend(storage, size) ||
           refuse(why, "out of memory for its %" PRIu64 " bytes", size);
}

bool decompress(struct decompressor *decompressor, struct image *image, struct text *why) {
    if (image->compression == COMPRESSION_NONE)
        return true;
    bool is_held = image->part.index && decompressor->source == image->payload.data;
    if (!is_held && !make_room(decompressor, image, why))
        return false;
    if (!is_held && !fill_storage(decompressor, image))
        return refuse(why, "its compressed data is damaged");
    decompressor->source = image->payload.data;
    image->compression = COMPRESSION_NONE;
    image->payload = span_slice(blob_span(&decompressor->storage), image->part.offset, image->size);
    image->entry = (struct span){0};
    image->is_concatenated = false;
    image->part = (struct image_part){0};
    return true;
}

/* zstd gives whole blocks. LZ4 cannot go on from where it stopped, so it gets twice what it needs.
 */
bool decompress_start(struct decompressor *decompressor, const struct image *image, uint64_t size,
                      struct span *start) {
    struct span in = image->payload;
    struct text ignored;
    text_clear(&ignored);
    if (size > image->size || in.size > INT_MAX ||
        (start->size == 0 && !make_room(decompressor, image, &ignored)))
        return false;
    uint8_t *out = decompressor->storage.data;
    bool is_zstd = image->compression == COMPRESSION_ZSTD;
    size = round_up(is_zstd ? size : 2 * size, START_STEP);
    size = size < image->size ? size : image->size;
    if (is_zstd ? !decompress_stream_read(&decompressor->stream, image, start->size,
                                          out + start->size, size - start->size)
                : LZ4_decompress_safe_partial((const char *)in.data, (char *)out, (int)in.size,
                                              (int)size, (int)image->size) < (int)size)
        return false;
    *start = (struct span){out, size};
    return true;
}

void decompressor_free(struct decompressor *decompressor) {
    blob_free(&decompressor->storage);
    decompress_stream_free(&decompressor->stream);
    *decompressor = (struct decompressor){0};
}
