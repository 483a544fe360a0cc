/* The calls that only the CUDA library has. */
#include "tools/mlir/cuda/mgpu_cuda.h"
#include "tools/mlir/mgpu_module.h"

const fatrt_backend mgpu_backend = FATRT_BACKEND_CUDA;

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
