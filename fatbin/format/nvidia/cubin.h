/* What a loose cubin says about itself. */
#ifndef FATBIN_FORMAT_NVIDIA_CUBIN_H
#define FATBIN_FORMAT_NVIDIA_CUBIN_H

#include "fatbin/format/image.h"

#include <elf.h>

/* One record of a .nv.info or .nv.compat section. */
struct cubin_attribute {
    uint8_t id;
    uint16_t value;
    struct span data;
};

bool cubin_next_attribute(struct cursor *cursor, struct cubin_attribute *attribute);

/* Checks the framing and reads the target. A loose cubin does not show an `f` suffix. If only its
 * ABI is unknown, this fails but gives an image with no target. */
bool cubin_describe(struct span bytes, struct image *image, struct text *why);

/* The target as far as the ELF header tells it: from CUDA 13 on, an `a` suffix is elsewhere. It has
 * no name if the ABI is unknown. */
struct target cubin_header_target(const Elf64_Ehdr *header);

enum {
    CUBIN_TOOLKIT_12_8_OR_12_9 = 1 /* for ABI 8, in which they do not state their version */
};

/* The toolkit that made a whole cubin, as 130 for 13.0, or 0 if it does not say. */
uint32_t cubin_toolkit(struct span bytes);

#endif
