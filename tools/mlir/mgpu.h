/* The calls that MLIR's GPU lowering emits for both vendors. Streams, events and memory are the
 * driver's own, so they pass freely to and from other code. Modules and functions are opaque. */
#ifndef TOOLS_MLIR_MGPU_H
#define TOOLS_MLIR_MGPU_H

#include "backend/backend.h"
#include "util/attributes.h"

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
EXPORTED mgpu_module mgpuModuleLoad(const void *image, size_t size);
EXPORTED mgpu_module mgpuModuleLoadJIT(const char *ptx, int32_t optimization);
EXPORTED void mgpuModuleUnload(mgpu_module module);
EXPORTED mgpu_function mgpuModuleGetFunction(mgpu_module module, const char *name);
EXPORTED void mgpuLaunchKernel(mgpu_function function, int64_t grid_x, int64_t grid_y,
                               int64_t grid_z, int64_t block_x, int64_t block_y, int64_t block_z,
                               int32_t shared_bytes, mgpu_stream stream, void **params,
                               void **extra);
EXPORTED void mgpuLaunchKernelCooperative(mgpu_function function, int64_t grid_x, int64_t grid_y,
                                          int64_t grid_z, int64_t cluster_x, int64_t cluster_y,
                                          int64_t cluster_z, int64_t block_x, int64_t block_y,
                                          int64_t block_z, int32_t shared_bytes, mgpu_stream stream,
                                          void **params, void **extra);

EXPORTED mgpu_stream mgpuStreamCreate(void);
EXPORTED void mgpuStreamDestroy(mgpu_stream stream);
EXPORTED void mgpuStreamSynchronize(mgpu_stream stream);
EXPORTED void mgpuStreamWaitEvent(mgpu_stream stream, mgpu_event event);
EXPORTED mgpu_event mgpuEventCreate(void);
EXPORTED void mgpuEventDestroy(mgpu_event event);
EXPORTED void mgpuEventSynchronize(mgpu_event event);
EXPORTED void mgpuEventRecord(mgpu_event event, mgpu_stream stream);

EXPORTED void *mgpuMemAlloc(uint64_t size, mgpu_stream stream, bool managed);
EXPORTED void mgpuMemFree(void *address, mgpu_stream stream);
EXPORTED void mgpuMemcpy(void *to, const void *from, size_t size, mgpu_stream stream);
EXPORTED void mgpuMemset32(void *to, uint32_t value, size_t count, mgpu_stream stream);
EXPORTED void mgpuMemset16(void *to, uint16_t value, size_t count, mgpu_stream stream);
EXPORTED void mgpuMemHostRegister(void *address, uint64_t size);
EXPORTED void mgpuMemHostUnregister(void *address);
EXPORTED void mgpuMemHostRegisterMemRef(int64_t rank, const struct memref *memref,
                                        int64_t element_size);
EXPORTED void mgpuMemHostUnregisterMemRef(int64_t rank, const struct memref *memref,
                                          int64_t element_size);

EXPORTED void mgpuSetDefaultDevice(int32_t device);

#endif
