/* Reads the metadata that Triton writes beside an image, as NAME.json. */
#ifndef TOOLS_CLI_EMBED_SKELETON_TRITON_H
#define TOOLS_CLI_EMBED_SKELETON_TRITON_H

#include "fatbin/inspect/symbols/symbols.h"

#include <fatrt/typed.h>

enum {
    MAX_SCRATCH_AREAS = 2
};

/* All zero for a kernel that is not Triton's. */
struct triton_kernel {
    bool is_unusable; /* its metadata is damaged, or differs between its images */
    fatrt_typed_shape shape;
    /* The kernel's last parameters are pointers to these, with so many bytes for each block. */
    uint32_t scratch_count, scratch_bytes[MAX_SCRATCH_AREAS];
};

/* An array with an item for each kernel, which the caller frees. `images` ends with null. It prints
 * a warning for metadata that it cannot use. */
struct triton_kernel *triton_read(char *const *images, const struct symbol_list *kernels);

#endif
