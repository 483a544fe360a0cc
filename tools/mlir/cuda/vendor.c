/* The CUDA library's own part: its driver calls, and the launches that only it has. */
#include "backend/cuda/cuda_driver.h"
#include "tools/mlir/cuda/mgpu_cuda.h"
#include "tools/mlir/mgpu_module.h"

const struct backend *const vendor = &cuda_backend;

vendor_code vendor_fill(void *to, uint32_t value, size_t width, size_t count, mgpu_stream stream) {
    if (!cuda.cuMemsetD16Async || !cuda.cuMemsetD32Async)
        return VENDOR_NOT_SUPPORTED;
    return width == sizeof(uint16_t)
               ? cuda.cuMemsetD16Async((uintptr_t)to, (uint16_t)value, count, stream)
               : cuda.cuMemsetD32Async((uintptr_t)to, value, count, stream);
}

vendor_code vendor_launch_packed(const struct native_launch *launch, void **extra) {
    const fatrt_launch *shape = launch->request;
    if (shape->flags || shape->cluster.x)
        return VENDOR_NOT_SUPPORTED;
    return cuda.cuLaunchKernel(launch->function, shape->grid.x, shape->grid.y, shape->grid.z,
                               shape->block.x, shape->block.y, shape->block.z, shape->shared_bytes,
                               launch->stream, NULL, extra);
}

void mgpuLaunchClusterKernel(mgpu_function function, int64_t cluster_x, int64_t cluster_y,
                             int64_t cluster_z, int64_t grid_x, int64_t grid_y, int64_t grid_z,
                             int64_t block_x, int64_t block_y, int64_t block_z,
                             int32_t shared_bytes, mgpu_stream stream, void **params,
                             void **extra) {
    launch_function(__func__, function,
                    (int64_t[]){grid_x, grid_y, grid_z, cluster_x, cluster_y, cluster_z, block_x,
                                block_y, block_z},
                    shared_bytes, 0, stream, params, extra);
}

void mgpuLaunchKernelCooperative(mgpu_function function, int64_t grid_x, int64_t grid_y,
                                 int64_t grid_z, int64_t cluster_x, int64_t cluster_y,
                                 int64_t cluster_z, int64_t block_x, int64_t block_y,
                                 int64_t block_z, int32_t shared_bytes, mgpu_stream stream,
                                 void **params, void **extra) {
    launch_function(__func__, function,
                    (int64_t[]){grid_x, grid_y, grid_z, cluster_x, cluster_y, cluster_z, block_x,
                                block_y, block_z},
                    shared_bytes, FATRT_LAUNCH_COOPERATIVE, stream, params, extra);
}
