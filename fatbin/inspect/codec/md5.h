/* Computes the MD5 (RFC 1321) that a compressed bundle's header holds. AMD's tools use it as a
 * cache key. */
#ifndef FATBIN_INSPECT_CODEC_MD5_H
#define FATBIN_INSPECT_CODEC_MD5_H

#include "util/span.h"

/* The first eight bytes of the digest, as a little-endian number. */
uint64_t md5_prefix(struct span bytes);

#endif
