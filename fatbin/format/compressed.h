/* Checks that a compressed payload is complete, without decompressing it. */
#ifndef FATBIN_FORMAT_COMPRESSED_H
#define FATBIN_FORMAT_COMPRESSED_H

#include "fatbin/format/image.h"

/* The driver hangs on a payload whose tail was replaced by zeros, and the container's own sizes do
 * not show that damage. The lengths inside the compressed data do. */
bool compressed_check(const struct image *image, struct text *why);

#endif
