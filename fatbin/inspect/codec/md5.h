/* MD5 (RFC 1321), which names a compressed bundle. AMD's tools key their cache by it. */
#ifndef FATBIN_INSPECT_CODEC_MD5_H
#define FATBIN_INSPECT_CODEC_MD5_H

#include "util/span.h"

/* The first eight bytes of the digest, as a little-endian number. */
uint64_t md5_prefix(struct span bytes);

#endif
