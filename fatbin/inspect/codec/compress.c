/* Compresses an image or a bundle. */
#include "fatbin/inspect/codec/compress.h"

#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/codec/md5.h"

#include <lz4hc.h>
#include <zlib.h>
#include <zstd.h>

enum {
    ZSTD_LEVEL = 15,
    BUNDLE_TOTAL_SIZE_AT = 8
};

static size_t bound_of(size_t size, enum compression compression) {
    return compression == COMPRESSION_ZSTD  ? ZSTD_compressBound(size)
           : compression == COMPRESSION_LZ4 ? (size_t)LZ4_compressBound((int)size)
                                            : compressBound(size);
}

static void append_compressed(struct blob *out, struct span plain, enum compression compression) {
    size_t room = bound_of(plain.size, compression);
    uint8_t *start = blob_extend(out, room);
    uLongf size = room;
    if (!start)
        return;
    if (compression == COMPRESSION_ZSTD)
        size = ZSTD_compress(start, room, plain.data, plain.size, ZSTD_LEVEL);
    else if (compression == COMPRESSION_LZ4)
        size = (uLongf)LZ4_compress_HC((const char *)plain.data, (char *)start, (int)plain.size,
                                       (int)room, LZ4HC_CLEVEL_DEFAULT);
    else if (compress(start, &size, plain.data, plain.size) != Z_OK)
        size = 0;
    out->failed |= size == 0 || size > room;
    out->size -= out->failed ? 0 : room - size;
}

void compress_entry(struct blob *out, const struct image *original, const struct image *plain,
                    enum compression compression) {
    struct blob compressed = {0};
    struct image stored = *plain;
    if (compression && !original->opaque) {
        if (stored.kind == IMAGE_PTX && span_string(stored.payload, 0)) /* without its padding */
            stored.payload.size = strlen((const char *)stored.payload.data) + 1;
        stored.size = stored.payload.size;
        append_compressed(&compressed, stored.payload, compression);
        stored.payload = blob_span(&compressed);
        stored.compression = compression;
    }
    container_add_recompressed(out, original, &stored);
    out->failed |= compressed.failed;
    blob_free(&compressed);
}

bool compress_bundle(struct blob *out, struct span plain, enum compression compression,
                     struct text *why) {
    if (bound_of(plain.size, compression) >= UINT32_MAX - VERSION_2_HEADER_SIZE)
        return refuse(why, "a compressed bundle may have up to 4 GiB");
    bundle_append_version_2_header(compression, 0, plain.size, md5_prefix(plain), out);
    append_compressed(out, plain, compression);
    blob_patch_uint(out, BUNDLE_TOTAL_SIZE_AT, out->size, 4);
    return true;
}
