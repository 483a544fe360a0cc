/* Which image runs on which GPU, and what to say when none does. */
#ifndef FATBIN_MATCH_H
#define FATBIN_MATCH_H

#include "fatbin/image.h"

/* `sm` is the GPU's compute capability: 90 for 9.0. */
bool image_runs_on(const struct image *image, uint32_t sm);

/* The image of a checked container that the driver takes: the closest cubin, else the closest PTX.
 * It tries no other if that PTX turns out too new for it. */
bool match_choose(struct span container, uint32_t sm, struct image *chosen);

/* "it has cubin sm_80, cubin sm_86 and no PTX.\nAdd -gencode arch=compute_90,code=sm_90." */
void match_explain_none(struct span container, uint32_t sm, struct text *out);

/* "Add -gencode arch=compute_90,code=sm_90." */
void match_remedy(uint32_t sm, struct text *out);

#endif
