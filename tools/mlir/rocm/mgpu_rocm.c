/* The calls that only the ROCm library has. */
#include "tools/mlir/mgpu_call.h"

const fatrt_backend mgpu_backend = FATRT_BACKEND_HIP;

struct memref_1d {
    void *allocated, *aligned;
    int64_t offset, size, stride;
};

/* The same view of registered host memory, by its address on the device. */
typedef struct memref_1d device_view_fn(void *allocated, void *aligned, int64_t offset,
                                        int64_t size, int64_t stride);
EXPORTED device_view_fn mgpuMemGetDeviceMemRef1dFloat, mgpuMemGetDeviceMemRef1dInt32;

static struct memref_1d view_on_device(const char *call, struct memref_1d view) {
    struct driver_call driver;
    fatrt_context context;
    void *address = NULL;
    if (mgpu_check(call, default_context(&context)) &&
        mgpu_check(call, driver_call_begin(&driver, call, context)))
        driver_call_end(&driver, driver.call.ops->memory_device_address(view.aligned, &address),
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
