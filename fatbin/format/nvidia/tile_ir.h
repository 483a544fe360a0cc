/* Reads the header of Tile IR, the bytecode of CUDA's tile kernels. */
#ifndef FATBIN_FORMAT_NVIDIA_TILE_IR_H
#define FATBIN_FORMAT_NVIDIA_TILE_IR_H

#include "fatbin/format/image.h"

#define TILE_IR_MAGIC "\x7fTileIR"

/* Reads the version, and checks that the sections are complete. The bytecode names no target.
 * The payload is given without a container's padding, which NVIDIA's compiler refuses. */
bool tile_ir_describe(struct span bytes, struct image *image, struct text *why);

#endif
