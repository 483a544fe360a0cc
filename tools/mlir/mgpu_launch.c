/* Launches. */
#include "tools/mlir/mgpu_module.h"
#include "tools/mlir/object_table.h"

#include <inttypes.h>

enum {
    PORTABLE_CLUSTER = 8
};

/* The stream of ours that this thread last launched on. */
static MGPU_THREAD_LOCAL struct last_stream {
    mgpu_stream native;
    unsigned long departures;
    fatrt_stream stream;
    fatrt_context context;
} last;

/* For a function of the driver's own, or for packed arguments. */
static void launch_directly(const char *call, mgpu_function function, const fatrt_launch *launch,
                            mgpu_stream stream, void **extra) {
    struct driver_call driver;
    fatrt_context context;
    void *native = function;
    if (!stream_context(call, stream, &context) ||
        (is_ours(function) &&
         !mgpu_check(call,
                     fatrt_kernel_native((fatrt_kernel){(uintptr_t)function}, context, &native))) ||
        !mgpu_check(call, driver_call_begin(&driver, call, context)))
        return;
    struct native_launch request = {.request = launch, .function = native, .stream = stream};
    vendor_code code = VENDOR_OK;
    if (launch->shared_bytes) /* if it is too much, the launch says so */
        driver.call.ops->attribute_set(native, FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES,
                                       (int)launch->shared_bytes);
    if (launch->grid.x && launch->grid.y && launch->grid.z)
        code = extra ? driver.call.ops->launch_packed(&request, extra)
                     : driver.call.ops->launch(&request);
    driver_call_end(&driver, code, "launch the kernel");
}

__attribute__((cold, noinline)) static void launch_unusual(const char *call, mgpu_function function,
                                                           fatrt_launch *launch, mgpu_stream native,
                                                           void **extra) {
    fatrt_kernel kernel = {(uintptr_t)function};
    unsigned long departures = object_departures;
    struct object stream;
    if (!function) {
        mgpu_fail(call, "the function is null.");
    } else if (!is_ours(function) || extra) {
        launch_directly(call, function, launch, native, extra);
    } else if (!native && launch->cluster.x == 0) {
        if (mgpu_check(call, default_context(&stream.context)))
            mgpu_check(call, fatrt_kernel_launch(kernel, stream.context, launch));
    } else if (mgpu_check(call, object_use(OBJECT_STREAM, native, (fatrt_context){0}, &stream))) {
        launch->stream.id = stream.id;
        if (!stream.is_foreign)
            last = (struct last_stream){native, departures, launch->stream, stream.context};
        if ((uint64_t)launch->cluster.x * launch->cluster.y * launch->cluster.z > PORTABLE_CLUSTER)
            fatrt_kernel_set_attribute(kernel, stream.context, FATRT_KERNEL_NON_PORTABLE_CLUSTERS,
                                       1);
        mgpu_check(call, fatrt_kernel_launch(kernel, stream.context, launch));
        object_end_use(&stream);
    }
}

/* MLIR gives all three, so a 0 at the end is not one that was left out. */
static inline fatrt_dim3 dim3_of(const int64_t sizes[3]) {
    return (fatrt_dim3){sizes[2] ? (uint32_t)sizes[0] : 0, (uint32_t)sizes[1], (uint32_t)sizes[2]};
}

__attribute__((always_inline)) static inline void
launch_inline(const char *call, mgpu_function function, const int64_t sizes[9],
              int32_t shared_bytes, uint64_t flags, mgpu_stream stream, void **params,
              void **extra) {
    if ((uint64_t)(sizes[0] | sizes[1] | sizes[2] | sizes[3] | sizes[4] | sizes[5] | sizes[6] |
                   sizes[7] | sizes[8] | shared_bytes) > UINT32_MAX) {
        mgpu_fail(call,
                  "a size of the grid, the cluster, the block or the shared memory is negative, or "
                  "above %" PRIu32 ".",
                  UINT32_MAX);
        return;
    }
    fatrt_launch launch =
        FATRT_STRUCT(fatrt_launch, .grid = dim3_of(sizes), .cluster = dim3_of(sizes + 3),
                     .block = dim3_of(sizes + 6), .shared_bytes = (uint32_t)shared_bytes,
                     .flags = flags, .stream = {stream ? last.stream.id : 0}, .args = params);
    fatrt_context context = stream ? last.context : chosen_context();
    bool is_known =
        stream ? stream == last.native && last.departures == object_departures : context.id != 0;
    if (is_known && is_ours(function) && !extra && sizes[3] == 0)
        mgpu_check(call,
                   fatrt_kernel_launch((fatrt_kernel){(uintptr_t)function}, context, &launch));
    else
        launch_unusual(call, function, &launch, stream, extra);
}

void launch_function(const char *call, mgpu_function function, const int64_t sizes[9],
                     int32_t shared_bytes, uint64_t flags, mgpu_stream stream, void **params,
                     void **extra) {
    launch_inline(call, function, sizes, shared_bytes, flags, stream, params, extra);
}

void mgpuLaunchKernel(mgpu_function function, int64_t grid_x, int64_t grid_y, int64_t grid_z,
                      int64_t block_x, int64_t block_y, int64_t block_z, int32_t shared_bytes,
                      mgpu_stream stream, void **params, void **extra) {
    launch_inline(__func__, function,
                  (int64_t[]){grid_x, grid_y, grid_z, 0, 0, 0, block_x, block_y, block_z},
                  shared_bytes, 0, stream, params, extra);
}

void mgpuLaunchKernelCooperative(mgpu_function function, int64_t grid_x, int64_t grid_y,
                                 int64_t grid_z, int64_t cluster_x, int64_t cluster_y,
                                 int64_t cluster_z, int64_t block_x, int64_t block_y,
                                 int64_t block_z, int32_t shared_bytes, mgpu_stream stream,
                                 void **params, void **extra) {
    bool has_cluster =
        (cluster_x | cluster_y | cluster_z) && (cluster_x != 1 || cluster_y != 1 || cluster_z != 1);
    if (mgpu_backend == FATRT_BACKEND_HIP && has_cluster)
        mgpu_fail(__func__,
                  "HIP has no clusters, and the launch asks for clusters of %" PRId64 " x %" PRId64
                  " x %" PRId64 ".\nLaunch the kernel without a cluster size.",
                  cluster_x, cluster_y, cluster_z);
    else if (mgpu_backend == FATRT_BACKEND_HIP && extra)
        mgpu_fail(__func__, "HIP takes no packed arguments in a cooperative launch.\nPass them in "
                            "params, and leave extra null.");
    else
        launch_function(__func__, function,
                        (int64_t[]){grid_x, grid_y, grid_z, cluster_x, cluster_y, cluster_z,
                                    block_x, block_y, block_z},
                        shared_bytes, FATRT_LAUNCH_COOPERATIVE, stream, params, extra);
}
