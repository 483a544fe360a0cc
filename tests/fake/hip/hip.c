/* A fake libamdhip64.so.7, on the fake driver's machinery. It differs from that where HIP's source
 * (ROCm/clr, hipamd/src) does:
 *  - A context is a device, is always there, and counts no retains.
 *  - A reset ends streams and allocations, and leaves modules and events.
 *  - Unloading does not wait, and frees the module's managed variables by address.
 *  - A bundle with nothing for the device aborts, as in HIP 5.
 *  - A block above the launch bounds gives 719, which does not last.
 *  - After a fault every call fails, on every device.
 *  - Nothing says that the library has shut down or was forked, so the fake aborts. */
#include "tests/fake/fake.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/inspect/codec/decompress.h"
#include "tests/fake/hip/choose_code_object.h"
#include "tests/support/hip_api.h"

#include <stdio.h>

#pragma GCC visibility push(default)
HIP_REQUIRED_CALLS(DECLARE_FUNCTION)
HIP_OPTIONAL_CALLS(DECLARE_FUNCTION)
HIP_TEST_CALLS(DECLARE_FUNCTION)
const char *hipGetErrorName(int code);
#pragma GCC visibility pop

static PER_THREAD int last_error;

__attribute__((constructor(101))) static void become_hip(void) {
    fake_is_hip = true;
    fake_control.version = 70000000;
    fake_control.target_id = "gfx90a:sramecc+:xnack-";
}

/* As in HIP 7, an error stays until it is asked for. */
static int noted(int code) {
    last_error = code && code != 600 ? code : last_error;
    return code;
}

int hipGetLastError(void) {
    int code = last_error;
    last_error = 0;
    return code;
}

const char *hipGetErrorName(int code) {
    return code == 719 ? "hipErrorLaunchFailure" : "hipErrorOfTheFake";
}

int hipInit(unsigned flags) {
    return noted(cuInit(flags));
}

int hipGetDeviceCount(int *count) {
    *count = 0;
    int code = hipInit(0);
    return code ? code : noted(cuDeviceGetCount(count));
}

static const char *target_of(int device) {
    return device == 0 ? fake_control.target_id : "gfx1100";
}

int hipGetDeviceProperties(struct hip_properties *properties, int device) {
    ENTER(NEEDS_DRIVER);
    *properties = (struct hip_properties){.memory_bytes = 1 << 30,
                                          .shared_bytes = SHARED_ON_HIP,
                                          .warp_size = device ? 32 : 64,
                                          .block_threads = 1024,
                                          .multiprocessors = 4};
    snprintf(properties->name, sizeof properties->name, "Fake GPU %d", device);
    snprintf(properties->target, sizeof properties->target, "%s", target_of(device));
    return 0;
}

int hipDevicePrimaryCtxRetain(struct native_context **context, int device) {
    ENTER(NEEDS_DRIVER);
    *context = fake_primary(device);
    return 0;
}

/* Going back to a device must work even when it is made to fail, or nothing could be restored. */
int hipSetDevice(int device) {
    ENTER(IS_RELEASE);
    fake_set_current(fake_primary(device));
    return 0;
}

int hipDeviceReset(void) {
    ENTER(NEEDS_DRIVER);
    fake_purge(fake_current());
    return 0;
}

int hipPointerGetAttribute(void *data, int attribute, void *address) {
    ENTER(IS_QUESTION);
    uint32_t id = fake_buffer_id(address);
    memcpy(data, &id, sizeof id);
    return noted(attribute == HIP_BUFFER_ID && id ? 0 : 1);
}

/* HIP is given no size, and believes the headers. */
static struct span extent_of(const void *image) {
    struct span bytes = {image, PTRDIFF_MAX};
    struct bundle_reader reader = bundle_read(bytes);
    struct image entry;
    struct text why;
    text_clear(&why);
    if (format_of(bytes) == FORMAT_CODE_OBJECT) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        return (struct span){image, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
    }
    while (bundle_next(&reader, &entry, &why) && reader.entries_left) {
    }
    return (struct span){image, reader.end};
}

int hipModuleLoadData(struct native_module **module, const void *image) {
    ENTER(NEEDS_CONTEXT);
    struct span bytes = extent_of(image);
    struct image_reader reader = images_read(bytes);
    struct blob storage = {0};
    struct image chosen;
    struct text why;
    text_clear(&why);
    fake_control.loads++;
    if (!images_check(bytes, true, &why) || !images_next(&reader, &chosen, &why) ||
        !decompress(&chosen, &storage, &why))
        fake_crash(why.chars);
    bool found = fake_choose_code_object(storage.size ? chosen.payload : bytes,
                                         target_of(fake_current()->device), &chosen);
    if (!found && !storage.size)
        fake_crash("unable to find a code object for the device");
    if (found) {
        fake_new_module(&chosen, module);
        (*module)->from_bundle = reader.format == FORMAT_BUNDLE;
        if (memmem(chosen.payload.data, chosen.payload.size, ".managed", sizeof ".managed"))
            (*module)->managed = fake_allocate(sizeof(int), fake_current(), false);
    }
    blob_free(&storage);
    return noted(found ? 0 : 209);
}

int hipModuleUnload(struct native_module *module) {
    ENTER(IS_RELEASE);
    if (fake_check(&module->object, 500))
        return noted(500);
    fake_release(&module->object);
    if (module->managed)
        fake_free_by_address(module->managed);
    return noted(entry.injected);
}

int hipFuncGetAttribute(int *value, int attribute, struct native_function *function) {
    int code = cuFuncGetAttribute(value, attribute, function);
    return noted(attribute > CUDA_FUNCTION_CARVEOUT ? 1 : code);
}

int hipModuleLaunchKernel(struct native_function *function, unsigned grid_x, unsigned grid_y,
                          unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, struct native_stream *stream, void **args,
                          void **extra) {
    unsigned threads = block_x * block_y * block_z;
    if (threads <= 1024 && threads > (unsigned)function->attributes[HIP_FUNCTION_BLOCK_THREADS])
        return noted(719);
    if ((uint64_t)grid_x * block_x > UINT32_MAX)
        return noted(HIP_BAD_CONFIGURATION);
    return noted(cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                shared_bytes, stream, args, extra));
}

/* X(HIP's call, its parameters, the same thing in the fake driver) */
#define SAME_CALLS(X)                                                                              \
    X(hipRuntimeGetVersion, (int *version), cuDriverGetVersion(version))                           \
    X(hipGetDevice, (int *device), cuCtxGetDevice(device))                                         \
    X(hipCtxGetCurrent, (cuda_context * context), cuCtxGetCurrent(context))                        \
    X(hipCtxSetCurrent, (cuda_context context), cuCtxSetCurrent(context))                          \
    X(hipDeviceSynchronize, (void), cuCtxSynchronize())                                            \
    X(hipThreadExchangeStreamCaptureMode, (int *mode), cuThreadExchangeStreamCaptureMode(mode))    \
    X(hipModuleGetFunction, (cuda_function * function, cuda_module module, const char *name),      \
      name[0] ? cuModuleGetFunction(function, module, name) : 1)                                   \
    X(hipModuleGetGlobal, (void **address, size_t *size, cuda_module module, const char *name),    \
      name[0] ? cuModuleGetGlobal_v2((cuda_address *)address, size, module, name) : 1)             \
    X(hipModuleLaunchCooperativeKernel,                                                            \
      (cuda_function function, unsigned a, unsigned b, unsigned c, unsigned x, unsigned y,         \
       unsigned z, unsigned bytes, cuda_stream stream, void **args),                               \
      hipModuleLaunchKernel(function, a, b, c, x, y, z, bytes, stream, args, NULL))                \
    X(hipMalloc, (void **address, size_t size), cuMemAlloc_v2((cuda_address *)address, size))      \
    X(hipMallocManaged, (void **address, size_t size, unsigned flags),                             \
      cuMemAllocManaged((cuda_address *)address, size, flags))                                     \
    X(hipHostMalloc, (void **address, size_t size, unsigned flags),                                \
      flags ? 1 : cuMemAllocHost_v2(address, size))                                                \
    X(hipFree, (void *address), cuMemFree_v2((uintptr_t)address))                                  \
    X(hipHostFree, (void *address), cuMemFreeHost(address))                                        \
    X(hipHostRegister, (void *address, size_t size, unsigned flags),                               \
      cuMemHostRegister_v2(address, size, flags))                                                  \
    X(hipHostUnregister, (void *address), cuMemHostUnregister(address))                            \
    X(hipHostGetDevicePointer, (void **on_device, void *address, unsigned flags),                  \
      cuMemHostGetDevicePointer_v2((cuda_address *)on_device, address, flags))                     \
    X(hipMemcpyAsync, (void *to, const void *from, size_t size, int kind, cuda_stream stream),     \
      kind == HIP_COPY_ANY ? cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream) : 1)      \
    X(hipMemsetAsync, (void *to, int value, size_t size, cuda_stream stream),                      \
      cuMemsetD8Async((uintptr_t)to, (unsigned char)value, size, stream))                          \
    X(hipMemsetD16Async, (void *to, unsigned short value, size_t count, cuda_stream stream),       \
      cuMemsetD16Async((uintptr_t)to, value, count, stream))                                       \
    X(hipMemsetD32Async, (void *to, int value, size_t count, cuda_stream stream),                  \
      cuMemsetD32Async((uintptr_t)to, (unsigned)value, count, stream))                             \
    X(hipMemGetInfo, (size_t *available, size_t *total), cuMemGetInfo_v2(available, total))        \
    X(hipStreamCreateWithFlags, (cuda_stream * stream, unsigned flags),                            \
      cuStreamCreate(stream, flags))                                                               \
    X(hipStreamDestroy, (cuda_stream stream), cuStreamDestroy_v2(stream))                          \
    X(hipStreamSynchronize, (cuda_stream stream), cuStreamSynchronize(stream))                     \
    X(hipStreamQuery, (cuda_stream stream), cuStreamQuery(stream))                                 \
    X(hipStreamWaitEvent, (cuda_stream stream, cuda_event event, unsigned flags),                  \
      cuStreamWaitEvent(stream, event, flags))                                                     \
    X(hipEventCreateWithFlags, (cuda_event * event, unsigned flags), cuEventCreate(event, flags))  \
    X(hipEventDestroy, (cuda_event event), cuEventDestroy_v2(event))                               \
    X(hipEventRecord, (cuda_event event, cuda_stream stream), cuEventRecord(event, stream))        \
    X(hipEventSynchronize, (cuda_event event), cuEventSynchronize(event))                          \
    X(hipEventQuery, (cuda_event event), cuEventQuery(event))                                      \
    X(hipEventElapsedTime, (float *time, cuda_event start, cuda_event end),                        \
      cuEventElapsedTime(time, start, end))                                                        \
    X(hipStreamBeginCapture, (cuda_stream stream, int mode),                                       \
      cuStreamBeginCapture_v2(stream, mode))                                                       \
    X(hipStreamEndCapture, (cuda_stream stream, cuda_graph * graph),                               \
      cuStreamEndCapture(stream, graph))                                                           \
    X(hipGraphInstantiateWithFlags,                                                                \
      (cuda_graph_exec * exec, cuda_graph graph, unsigned long long flags),                        \
      cuGraphInstantiateWithFlags(exec, graph, flags))                                             \
    X(hipGraphLaunch, (cuda_graph_exec exec, cuda_stream stream), cuGraphLaunch(exec, stream))

#define DEFINE_CALL(name, parameters, body)                                                        \
    int name parameters {                                                                          \
        return noted(body);                                                                        \
    }
SAME_CALLS(DEFINE_CALL)
