/* What each of the two libraries supplies. They have their own copy of a backend, for the calls on
 * native objects that the runtime's API does not have. */
#ifndef TOOLS_MLIR_VENDOR_H
#define TOOLS_MLIR_VENDOR_H

#include "tools/mlir/mgpu.h"

extern const struct backend *const vendor;

/* Sets `count` words of `width` bytes, 2 or 4. */
vendor_code vendor_fill(void *to, uint32_t value, size_t width, size_t count, mgpu_stream stream);

/* A launch whose arguments are packed into `extra`. */
vendor_code vendor_launch_packed(const struct native_launch *launch, void **extra);

#endif
