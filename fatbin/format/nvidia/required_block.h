/* Reads the one block size with which a kernel may be launched: PTX's .reqntid, which Triton
 * writes for every kernel. */
#ifndef FATBIN_FORMAT_NVIDIA_REQUIRED_BLOCK_H
#define FATBIN_FORMAT_NVIDIA_REQUIRED_BLOCK_H

#include "fatbin/format/image.h"

/* Takes a cubin or PTX that is not compressed. False if the kernel requires none. */
bool required_block_read(const struct image *image, const char *kernel, uint32_t block[3]);

#endif
