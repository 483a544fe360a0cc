/* Decompresses an image with zstd, LZ4 or zlib. */
#ifndef FATBIN_INSPECT_DECOMPRESS_H
#define FATBIN_INSPECT_DECOMPRESS_H

#include "fatbin/bundle.h"

/* Images are refused above this size; the largest seen in vendor libraries have 134 MB. */
#define DECOMPRESSED_SIZE_LIMIT (UINT64_C(2000) << 20)

/* If `image` is compressed, makes it a loose image whose payload lies in `storage`. */
bool decompress(struct image *image, struct blob *storage, struct text *why);

/* The same for the compressed bundle that `reader` has just given. The reader goes on after it,
 * even if its header does not say where that is. */
bool decompress_bundle(struct bundle_reader *reader, struct image *packed, struct blob *storage,
                       struct text *why);

#endif
