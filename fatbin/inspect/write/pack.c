/* Packs images into a fatbin or an offload bundle. */
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/codec/compress.h"
#include "fatbin/inspect/codec/decompress.h"
#include "fatbin/inspect/file.h"
#include "fatbin/inspect/inspect_error.h"
#include "fatbin/inspect/scan/walk.h"
#include "fatbin/inspect/write/image_set.h"

#include <inttypes.h>
#include <stdlib.h>

struct fatrt_pack {
    struct image_set images;
    struct blob result;
    bool spoiled;
};

fatrt_status fatrt_pack_open(fatrt_pack **pack) {
    NEED_OUTPUT(pack);
    *pack = calloc(1, sizeof **pack);
    return *pack ? FATRT_OK : failure_no_memory();
}

void fatrt_pack_close(fatrt_pack *pack) {
    if (!pack)
        return;
    blob_free(&pack->result);
    image_set_free(&pack->images);
    free(pack);
}

fatrt_status fatrt_pack_add(fatrt_pack *pack, const fatrt_file *file) {
    NEED(pack != NULL && !pack->spoiled && file != NULL);
    struct span bytes = file->mapping.bytes;
    enum file_format format = format_of(bytes);
    bool amd = is_amd_format(format);
    struct text why;
    text_clear(&why);
    bool is_added = false;
    const fatrt_container *first = fatrt_file_container(file, 0);
    if (first && first->why_unread)
        refuse(&why, "%s", first->why_unread);
    else if (format == FORMAT_UNKNOWN && format_advice(bytes) && !is_archive(bytes))
        refuse_format(bytes, &why);
    else if (format == FORMAT_HOST_ELF || format == FORMAT_UNKNOWN)
        refuse(&why, "it is not a fatbin, a cubin, PTX, a code object or a bundle; take its images "
                     "out with fatrt extract");
    else if (amd ? pack->images.container.size : pack->images.bundle.count)
        return failure(
            FATRT_ERROR_INVALID_ARGUMENT,
            "NVIDIA and AMD code cannot share a file; pack them apart, or use fatrt embed");
    else
        is_added = image_set_add(&pack->images, file->path, file_mapping(file), &why);
    fatrt_status status = fatrt_file_verify(file);
    pack->spoiled = !is_added || status != FATRT_OK;
    if (is_added || status != FATRT_OK)
        return status;
    return failure(pack->images.container.failed ? FATRT_ERROR_OUT_OF_MEMORY
                                                 : FATRT_ERROR_INVALID_IMAGE,
                   "%s", why.chars);
}

static bool repack_entry(fatrt_pack *pack, const struct image *image, enum compression compression,
                         struct text *why) {
    struct decompressor *decompressor = &pack->images.agreement.decompressor;
    struct image plain = *image;
    bool usable =
        image->opaque || (decompress(decompressor, &plain, why) && image_check(&plain, why) &&
                          (!compression || decompress_check_size(plain.size, why)));
    if (usable)
        compress_entry(&pack->result, image, &plain, compression);
    pack->result.failed |= decompressor->storage.failed;
    return usable;
}

static fatrt_status write_container(fatrt_pack *pack, enum compression compression) {
    struct container_reader reader = container_read(blob_span(&pack->images.container));
    struct text why;
    text_clear(&why);
    for (struct image image; container_next(&reader, &image, &why);)
        if (!repack_entry(pack, &image, compression, &why)) {
            text_add(&why, " (");
            image_name(&image, &why);
            return failure(FATRT_ERROR_INVALID_IMAGE, "%s)", why.chars);
        }
    return FATRT_OK;
}

static fatrt_status write_bundle(fatrt_pack *pack, enum compression compression) {
    struct blob plain = {0};
    struct blob *out = &pack->result;
    if (compression == COMPRESSION_LZ4)
        return failure(FATRT_ERROR_UNSUPPORTED, "an offload bundle cannot use LZ4; use zstd");
    bundle_write(&pack->images.bundle, compression ? &plain : out);
    struct text why;
    text_clear(&why);
    bool fits = !compression || compress_bundle(out, blob_span(&plain), compression, &why);
    out->failed |= plain.failed;
    blob_free(&plain);
    return fits ? FATRT_OK : failure(FATRT_ERROR_UNSUPPORTED, "%s", why.chars);
}

fatrt_status fatrt_pack_bytes(fatrt_pack *pack, fatrt_compression compression, const void **data,
                              size_t *size) {
    NEED_OUTPUT(data);
    NEED_OUTPUT(size);
    NEED(pack != NULL && !pack->spoiled &&
         (pack->images.container.size || pack->images.bundle.count));
    if (compression == FATRT_COMPRESSION_ZLIB || (unsigned)compression > FATRT_COMPRESSION_ZSTD)
        return failure(FATRT_ERROR_UNSUPPORTED, "fatrt writes none, lz4 and zstd");
    blob_free(&pack->result);
    fatrt_status status = pack->images.bundle.count
                              ? write_bundle(pack, (enum compression)compression)
                              : write_container(pack, (enum compression)compression);
    if (pack->result.failed)
        return failure_no_memory();
    if (status == FATRT_OK) {
        *data = pack->result.data;
        *size = pack->result.size;
    }
    return status;
}
