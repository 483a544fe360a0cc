/* What a loose cubin says about itself. */
#ifndef FATBIN_CUBIN_H
#define FATBIN_CUBIN_H

#include "fatbin/image.h"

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

#endif
