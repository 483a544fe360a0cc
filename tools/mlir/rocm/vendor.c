/* The ROCm library's own part: its driver calls, and the calls that only it has. */
#include "backend/hip/hip_driver.h"
#include "tools/mlir/mgpu_call.h"

const struct backend *const vendor = &hip_backend;

vendor_code vendor_fill(void *to, uint32_t value, size_t width, size_t count, mgpu_stream stream) {
    if (!hip.hipMemsetD16Async || !hip.hipMemsetD32Async)
        return VENDOR_NOT_SUPPORTED;
    return width == sizeof(uint16_t) ? hip.hipMemsetD16Async(to, (uint16_t)value, count, stream)
                                     : hip.hipMemsetD32Async(to, (int)value, count, stream);
}

vendor_code vendor_launch_packed(const struct native_launch *launch, void **extra) {
    const fatrt_launch *shape = launch->request;
    return hip.hipModuleLaunchKernel(launch->function, shape->grid.x, shape->grid.y, shape->grid.z,
                                     shape->block.x, shape->block.y, shape->block.z,
                                     shape->shared_bytes, launch->stream, NULL, extra);
}

struct memref_1d {
    void *allocated, *aligned;
    int64_t offset, size, stride;
};

/* The same view of registered host memory, by its address on the device. */
typedef struct memref_1d device_view_fn(void *allocated, void *aligned, int64_t offset,
                                        int64_t size, int64_t stride);
EXPORTED device_view_fn mgpuMemGetDeviceMemRef1dFloat, mgpuMemGetDeviceMemRef1dInt32;

static struct memref_1d view_on_device(const char *call, struct memref_1d view) {
    struct visit visit;
    fatrt_context context;
    void *address = NULL;
    if (mgpu_check(call, default_context(&context)) &&
        mgpu_check(call, visit_begin(&visit, call, context)))
        visit_end(&visit, vendor->memory_device_address(view.aligned, &address),
                  "find the memory, which must be registered, on the device");
    view.allocated = view.aligned = address;
    return view;
}

struct memref_1d mgpuMemGetDeviceMemRef1dFloat(void *allocated, void *aligned, int64_t offset,
                                               int64_t size, int64_t stride) {
    return view_on_device(__func__, (struct memref_1d){allocated, aligned, offset, size, stride});
}

struct memref_1d mgpuMemGetDeviceMemRef1dInt32(void *allocated, void *aligned, int64_t offset,
                                               int64_t size, int64_t stride) {
    return view_on_device(__func__, (struct memref_1d){allocated, aligned, offset, size, stride});
}
