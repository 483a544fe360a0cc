/* Reads the targets of an image that the program passes to a driver. */
#ifndef TOOLS_TRACE_RULES_IMAGES_IMAGE_FACTS_H
#define TOOLS_TRACE_RULES_IMAGES_IMAGE_FACTS_H

#include "fatbin/format/target.h"
#include "util/text.h"

struct image_facts {
    struct span bytes; /* of the image itself, if it came in a compiler's wrapper */
    bool is_mapped, is_pruned;
    struct text list;              /* "cubin sm_80 and no PTX"; empty if it cannot be read */
    uint16_t ptx_major, ptx_minor; /* of the newest PTX; 0 if it has none */
};

/* Reads the file at `path`, or if that is null the image. It allocates nothing. Drivers are given
 * no size, so this trusts the headers, as they do. Use it only on an image that the driver has
 * read. */
void image_facts_open(const void *image, const char *path, struct image_facts *facts);
/* Needed only for a path. */
void image_facts_close(const struct image_facts *facts);

/* If an image runs on the GPU, `is_ptx` says whether the one that the driver takes is PTX. */
bool image_facts_run_on(const struct image_facts *facts, const struct target *gpu, bool *is_ptx);

#endif
