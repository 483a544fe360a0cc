/* Recognizes standalone LTO-IR, as NVRTC and nvcc -ltoir write it, and reads its target. */
#ifndef FATBIN_FORMAT_NVIDIA_LTO_IR_H
#define FATBIN_FORMAT_NVIDIA_LTO_IR_H

#include "fatbin/format/image.h"

#define LTO_IR_MAGIC "\xed\x43\x4e\x7f"

/* Only the header can be read, and it does not record an `f` suffix. */
bool lto_ir_describe(struct span bytes, struct image *image, struct text *why);

#endif
