/* Finds the image in a file of CuPy's kernel cache. */
#ifndef FATBIN_FORMAT_CUPY_CACHE_H
#define FATBIN_FORMAT_CUPY_CACHE_H

#include "util/span.h"

/* How NVRTC's LTO-IR starts. */
#define LTO_IR_MAGIC "\xed\x43\x4e\x7f"

/* The first bytes of the file are enough. */
bool cupy_cache_recognize(struct span bytes);

/* What follows the hash and the table of names. Empty if the file ends before that. */
struct span cupy_cache_image(struct span bytes);

#endif
