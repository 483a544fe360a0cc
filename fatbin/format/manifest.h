/* Reads a manifest: the tables of kernels, parameters and variables that `fatrt embed` stores
 * beside the images. docs/formats.md has the layout. */
#ifndef FATBIN_FORMAT_MANIFEST_H
#define FATBIN_FORMAT_MANIFEST_H

#include "util/span.h"
#include "util/text.h"

#define MANIFEST_MAGIC 0x4d545246U /* "FRTM" */
#define MANIFEST_PARAMS_UNKNOWN UINT32_MAX

enum {
    MANIFEST_VERSION = 1,
    MANIFEST_LEAST_HEADER_SIZE = 28,
    MANIFEST_HEADER_SIZE = 32,
    MANIFEST_ROW_SIZE = 12
};

struct manifest {
    uint32_t kernel_count, variable_count;
    struct span kernels, variables, params, strings;
    struct span demangled; /* for each kernel, the offset of that name; or empty */
};

/* Takes constant time. Empty bytes give empty tables. */
bool manifest_open(struct span bytes, struct manifest *manifest, struct text *why);

/* Null past the last row. */
const char *manifest_kernel_name(const struct manifest *manifest, size_t index);
const char *manifest_variable_name(const struct manifest *manifest, size_t index);

/* The demangled name if the manifest has one, and otherwise as manifest_kernel_name. */
const char *manifest_kernel_demangled(const struct manifest *manifest, size_t index);

/* The kernel's parameter sizes, as 32-bit integers. False if the manifest does not know them. */
bool manifest_params(const struct manifest *manifest, const char *kernel, struct span *sizes);

#endif
