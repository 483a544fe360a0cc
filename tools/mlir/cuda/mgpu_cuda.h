/* The calls that MLIR emits for CUDA alone, but for the sparse ones. */
#ifndef TOOLS_MLIR_CUDA_MGPU_CUDA_H
#define TOOLS_MLIR_CUDA_MGPU_CUDA_H

#include "backend/cuda/cuda_api.h"
#include "tools/mlir/mgpu.h"

EXPORTED void mgpuLaunchClusterKernel(mgpu_function function, int64_t cluster_x, int64_t cluster_y,
                                      int64_t cluster_z, int64_t grid_x, int64_t grid_y,
                                      int64_t grid_z, int64_t block_x, int64_t block_y,
                                      int64_t block_z, int32_t shared_bytes, mgpu_stream stream,
                                      void **params, void **extra);

/* The modes have the numbers of the driver's enums. */
EXPORTED void mgpuTensorMapEncodeTiled(struct cuda_tensor_map *map, int32_t type, uint32_t rank,
                                       void *address, const uint64_t *sizes,
                                       const uint64_t *strides, const uint32_t *box,
                                       const uint32_t *steps, int32_t interleave, int32_t swizzle,
                                       int32_t promotion, int32_t fill);

/* Returns the map in device memory, which lasts as long as the context. */
EXPORTED struct cuda_tensor_map *mgpuTensorMapEncodeTiledMemref(int64_t rank,
                                                                const struct memref *memref,
                                                                int32_t type, int32_t interleave,
                                                                int32_t swizzle, int32_t promotion,
                                                                int32_t fill, const int64_t *box);

#endif
