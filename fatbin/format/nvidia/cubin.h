/* Reads the target and the toolkit version of a standalone cubin. */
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

struct cubin_param {
    uint16_t ordinal, offset;
    uint32_t size;
    bool is_cut_short;
};

/* Returns false if the attribute does not describe a kernel's parameter. */
bool cubin_read_param(const struct cubin_attribute *attribute, struct cubin_param *param);

/* Whether the contents of a .nv.compat section state the suffix `a`. */
bool cubin_compat_is_arch_specific(struct span compat);

/* Checks the ELF structure and reads the target. A standalone cubin does not record an `f` suffix.
 * If only its ABI version is unknown, this fails but still gives an image with no target. */
bool cubin_describe(struct span bytes, struct image *image, struct text *why);

/* The target according to the ELF header. From CUDA 13 on, an `a` suffix is stored elsewhere. The
 * target has no name if the ABI version is unknown. */
struct target cubin_header_target(const Elf64_Ehdr *header);

enum {
    CUBIN_TOOLKIT_12_8_OR_12_9 = 1 /* their cubins have ABI 8, and do not state a version */
};

/* The version of the toolkit that built the cubin, as 130 for 13.0, or 0 if it is not recorded. */
uint32_t cubin_toolkit(struct span bytes);

#endif
