/* Modules, and the values that stand for their functions. */
#ifndef TOOLS_MLIR_MGPU_MODULE_H
#define TOOLS_MLIR_MGPU_MODULE_H

#include "tools/mlir/mgpu_call.h"

/* Our functions are the runtime's kernel handles, and our modules are marked likewise: no pointer
 * of a process has these bits, so the driver's own are told from them. */
static inline bool is_ours(const void *module_or_function) {
    return (uintptr_t)module_or_function >> 60;
}

/* A launch of any shape. `sizes` are those of the grid, the cluster and the block; a cluster of
 * zeros is none. */
void launch_function(const char *call, mgpu_function function, const int64_t sizes[9],
                     int32_t shared_bytes, uint64_t flags, mgpu_stream stream, void **params,
                     void **extra);

#endif
