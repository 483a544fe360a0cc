/* Reads the targets of an image that the program passes to a driver. */
#ifndef TOOLS_TRACE_RULES_IMAGE_FACTS_H
#define TOOLS_TRACE_RULES_IMAGE_FACTS_H

#include "fatbin/format/target.h"
#include "util/text.h"

struct image_facts {
    const void *start;             /* of the image itself, if it came in a compiler's wrapper */
    struct text list;              /* "cubin sm_80 and no PTX"; empty if it cannot be read */
    uint16_t ptx_major, ptx_minor; /* of the newest PTX; 0 if it has none */
    bool is_compressed_bundle;     /* a compressed bundle, whose targets are not known */
    bool runs;                     /* on the GPU, if one was given */
};

/* Drivers are given no size, so this trusts the headers, as they do. Use it only on an image that
 * the driver has read. `gpu` may be null. */
void image_facts_read(const void *image, const struct target *gpu, struct image_facts *facts);
void image_facts_read_file(const char *path, struct image_facts *facts);

#endif
