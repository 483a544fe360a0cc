/* The calls that MLIR's GPU lowering emits for both vendors. Streams, events and memory are the
 * driver's own, so they pass freely to and from other code. Modules and functions are opaque. */
#ifndef TOOLS_MLIR_MGPU_H
#define TOOLS_MLIR_MGPU_H

#include "backend/backend.h"

#define MGPU_API __attribute__((visibility("default")))

typedef struct native_module *mgpu_module;
typedef struct native_function *mgpu_function;
typedef struct native_stream *mgpu_stream;
typedef struct native_event *mgpu_event;

/* A ranked memref's descriptor. */
struct memref {
    char *allocated, *aligned;
    int64_t offset;  /* in elements, as the strides are */
    int64_t shape[]; /* the sizes, and then the strides */
};

/* Some versions of MLIR pass more arguments to these, which must not be read. */
MGPU_API mgpu_module mgpuModuleLoad(const void *image, size_t size);
MGPU_API mgpu_module mgpuModuleLoadJIT(const char *ptx, int32_t optimization);
MGPU_API void mgpuModuleUnload(mgpu_module module);
MGPU_API mgpu_function mgpuModuleGetFunction(mgpu_module module, const char *name);
MGPU_API void mgpuLaunchKernel(mgpu_function function, int64_t grid_x, int64_t grid_y,
                               int64_t grid_z, int64_t block_x, int64_t block_y, int64_t block_z,
                               int32_t shared_bytes, mgpu_stream stream, void **params,
                               void **extra);

MGPU_API mgpu_stream mgpuStreamCreate(void);
MGPU_API void mgpuStreamDestroy(mgpu_stream stream);
MGPU_API void mgpuStreamSynchronize(mgpu_stream stream);
MGPU_API void mgpuStreamWaitEvent(mgpu_stream stream, mgpu_event event);
MGPU_API mgpu_event mgpuEventCreate(void);
MGPU_API void mgpuEventDestroy(mgpu_event event);
MGPU_API void mgpuEventSynchronize(mgpu_event event);
MGPU_API void mgpuEventRecord(mgpu_event event, mgpu_stream stream);

MGPU_API void *mgpuMemAlloc(uint64_t size, mgpu_stream stream, bool managed);
MGPU_API void mgpuMemFree(void *address, mgpu_stream stream);
MGPU_API void mgpuMemcpy(void *to, const void *from, size_t size, mgpu_stream stream);
MGPU_API void mgpuMemset32(void *to, uint32_t value, size_t count, mgpu_stream stream);
MGPU_API void mgpuMemset16(void *to, uint16_t value, size_t count, mgpu_stream stream);
MGPU_API void mgpuMemHostRegister(void *address, uint64_t size);
MGPU_API void mgpuMemHostUnregister(void *address);
MGPU_API void mgpuMemHostRegisterMemRef(int64_t rank, const struct memref *memref,
                                        int64_t element_size);
MGPU_API void mgpuMemHostUnregisterMemRef(int64_t rank, const struct memref *memref,
                                          int64_t element_size);

MGPU_API void mgpuSetDefaultDevice(int32_t device);

#endif
