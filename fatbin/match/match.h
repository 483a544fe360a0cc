/* Chooses the image that runs on a GPU, and builds the message for when none does. */
#ifndef FATBIN_MATCH_MATCH_H
#define FATBIN_MATCH_MATCH_H

#include "fatbin/format/image.h"

bool image_runs_on(const struct image *image, const struct target *gpu);
/* Whether it is LTO-IR or bitcode from which a link makes code for the GPU. */
bool image_runs_once_linked(const struct image *image, const struct target *gpu);

/* Of two images that run on a GPU, whether the first is taken: a cubin before PTX and PTX before
 * Tile IR, native code before generic and generic before SPIR-V, and then the closer target. */
bool image_is_preferred(const struct image *image, const struct image *other);

/* Chooses the image that would be loaded from `code`, which has passed images_check. NVIDIA's
 * driver tries no other image if the PTX that it chose turns out too new for it. */
bool match_choose(struct span code, const struct target *gpu, struct image *chosen);

/* The same, but failing that it chooses a compressed bundle, whose images only HIP can see. */
bool match_choose_for_hip(struct span code, const struct target *gpu, struct image *chosen);

/* "cubin sm_80, cubin sm_86 and no PTX", and then " (pruned for sm_80, sm_86)" if it was */
void match_list_images(struct span code, enum vendor vendor, struct text *out);

/* "it has cubin sm_80, cubin sm_86 and no PTX.\nAdd -gencode arch=compute_90,code=sm_90." */
void match_explain_none(struct span code, const struct target *gpu, struct text *out);

/* The prune record of `code`, if it has lost an image that runs on the GPU; else an empty span. */
struct span match_find_pruning(struct span code, const struct target *gpu);
/* "pruned for sm_80, sm_90" */
void match_name_pruning(struct span record, struct text *out);
/* "Use the file from before it was pruned, or prune that with --gpu sm_90 too." */
void match_prune_remedy(const struct target *gpu, struct text *out);

/* "Add -gencode arch=compute_90,code=sm_90." */
void match_remedy(const struct target *gpu, struct text *out);
/* "Link it first, with nvcc -dlink -dlto or nvJitLink." */
void match_link_remedy(const struct target *gpu, struct text *out);

#endif
