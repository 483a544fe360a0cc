/* Compresses an image or a bundle. */
#ifndef FATBIN_INSPECT_CODEC_COMPRESS_H
#define FATBIN_INSPECT_CODEC_COMPRESS_H

#include "fatbin/format/image.h"
#include "util/blob.h"

/* Appends the container entry `original` to the container in `out`, with `plain` as its code, which
 * is at most DECOMPRESSED_SIZE_LIMIT. */
void compress_entry(struct blob *out, const struct image *original, const struct image *plain,
                    enum compression compression);

/* Writes a compressed bundle of version 2, with zstd or zlib, into an empty blob. */
bool compress_bundle(struct blob *out, struct span plain, enum compression compression,
                     struct text *why);

#endif
