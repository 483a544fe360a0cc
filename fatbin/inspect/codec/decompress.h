/* Decompresses an image with zstd, LZ4 or zlib. */
#ifndef FATBIN_INSPECT_CODEC_DECOMPRESS_H
#define FATBIN_INSPECT_CODEC_DECOMPRESS_H

#include "fatbin/format/image.h"
#include "util/blob.h"

/* Images are refused above this size; the largest seen in vendor libraries have 134 MB. */
#define DECOMPRESSED_SIZE_LIMIT (UINT64_C(512) << 20)

bool decompress_check_size(uint64_t size, struct text *why);

/* If `image` is compressed, turns it into a standalone image whose payload is in `storage`. */
bool decompress(struct image *image, struct blob *storage, struct text *why);

#endif
