/* Gives the rest of fatrt a reader's image as a struct image, and not only as bytes. */
#ifndef FATBIN_INSPECT_IMAGE_CONTENTS_H
#define FATBIN_INSPECT_IMAGE_CONTENTS_H

#include "fatbin/inspect/file.h"
#include "fatbin/inspect/symbols/symbols.h"

/* The image, decompressed and checked. It is valid until the reader's next call. */
bool reader_load(fatrt_reader *reader, size_t index, struct image *plain, struct text *why);
/* Its symbols, for as long; or null. Of a large cubin it may read only the start. */
const struct symbols *reader_load_symbols(fatrt_reader *reader, size_t index, struct text *why);

#endif
