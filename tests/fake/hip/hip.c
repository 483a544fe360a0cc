/* A fake libamdhip64.so.7, on the fake driver's machinery. It is HIP 7.0, unless FAKE_HIP_VERSION
 * or a test sets another version. It answers as the real ones do in tests/lifecycle/hip_contract.c.
 * Beyond that, it follows HIP's source (ROCm/clr, hipamd/src):
 *  - A context is a device, is always there, and counts no retains.
 *  - Unloading does not wait, and frees the module's managed variables by address.
 *  - On 6.0 and 6.3, a stream's destruction beside a call on the default stream may crash.
 *  - Nothing says that the library has shut down or was forked, so the fake aborts. */
#include "tests/fake/fake.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/inspect/codec/decompress.h"
#include "tests/fake/hip/choose_code_object.h"
#include "tests/support/hip_api.h"
#include "tools/trace/intercept/requests.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
HIP_REQUIRED_CALLS(DECLARE_FUNCTION)
HIP_OPTIONAL_CALLS(DECLARE_FUNCTION)
HIP_TEST_CALLS(DECLARE_FUNCTION)
const char *hipGetErrorName(int code);
#pragma GCC visibility pop

static PER_THREAD int last_error;

__attribute__((constructor(101))) static void become_hip(void) {
    fake_is_hip = true;
    const char *version = getenv("FAKE_HIP_VERSION");
    fake_control.version = version ? (int)strtol(version, NULL, 10) : 70000000;
    const char *trap_code = getenv("FAKE_TRAP_CODE");
    if (trap_code)
        fake_control.trap_code = (int)strtol(trap_code, NULL, 10);
    fake_control.target_id = "gfx90a:sramecc+:xnack-";
}

static int noted(int code) {
    if (fake_is_hip_before(7, 0) || (code && code != 600))
        last_error = code;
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

static int describe(struct hip_properties *properties, int device) {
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

static int find_primary(struct native_context **context, int device) {
    ENTER(NEEDS_DRIVER);
    *context = fake_primary(device);
    return 0;
}

static int get_device(int *device) {
    ENTER(IS_QUESTION);
    *device = fake_current()->device;
    return 0;
}

/* Going back to a device must work even when it is made to fail, or nothing could be restored. */
static int set_device(int device) {
    ENTER(IS_RELEASE);
    if (device >= fake_control.device_count)
        return 101;
    fake_set_current(fake_primary(device));
    return 0;
}

static int reset(void) {
    ENTER(NEEDS_DRIVER);
    fake_purge(fake_current());
    return 0;
}

static int read_buffer_id(void *data, void *address) {
    ENTER(IS_QUESTION);
    uint32_t id = fake_buffer_id(address);
    memcpy(data, &id, sizeof id);
    return id ? 0 : 1;
}

/* It knows only the start of an allocation, and no size. */
static int find_range(void **base, void *address) {
    ENTER(IS_QUESTION);
    if (!fake_buffer_id(address))
        return 500;
    *base = address;
    return 0;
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

static int refuse_compressed(const struct image *bundle) {
    if (bundle->version_major > 2 && fake_is_hip_before(6, 4))
        return fake_is_hip_before(6, 3) ? 218 : 1;
    if (fake_is_hip_before(6, 3)) {
        signal(SIGSEGV, SIG_DFL); /* in place of a sanitizer's handler */
        raise(SIGSEGV);
    }
    return 0;
}

static int refuse_too_new(const struct image *code_object) {
    unsigned version = code_object->payload.data[EI_ABIVERSION] + 2U;
    if (version <= (fake_is_hip_before(6, 0) ? 4U : fake_is_hip_before(6, 3) ? 5U : 6U))
        return 0;
    return fake_is_hip_before(6, 1) ? 303 : 209;
}

static int choose(struct span bytes, struct image *chosen) {
    struct image_reader reader = images_read(bytes);
    struct text why;
    text_clear(&why);
    if (fake_choose_code_object(bytes, target_of(fake_current()->device), chosen))
        return refuse_too_new(chosen);
    while (!fake_is_hip_before(6, 4) && images_next(&reader, chosen, &why))
        if (chosen->kind == IMAGE_SPIRV)
            return fake_control.spirv_fails ? 200 : 0;
    if (fake_is_hip_before(6, 0))
        fake_crash("unable to find a code object for the device");
    return fake_is_hip_before(6, 1) ? 1 : fake_is_hip_before(7, 0) ? 209 : 200;
}

static int load(struct native_module **module, const void *image) {
    ENTER(NEEDS_CONTEXT);
    struct span bytes = extent_of(image);
    struct image_reader reader = images_read(bytes);
    struct decompressor decompressor = {0};
    struct image chosen;
    struct text why;
    text_clear(&why);
    fake_control.loads++;
    if (!images_check(bytes, true, &why) || !images_next(&reader, &chosen, &why))
        fake_crash(why.chars);
    int code = chosen.kind == IMAGE_COMPRESSED_BUNDLE ? refuse_compressed(&chosen) : 0;
    if (!code && !decompress(&decompressor, &chosen, &why))
        fake_crash(why.chars);
    code = code ? code : choose(decompressor.source ? chosen.payload : bytes, &chosen);
    if (!code) {
        fake_new_module(&chosen, module);
        (*module)->from_bundle = reader.format == FORMAT_BUNDLE;
        if (memmem(chosen.payload.data, chosen.payload.size, ".managed", sizeof ".managed"))
            (*module)->managed = fake_allocate(sizeof(int), fake_current(), false);
    }
    decompressor_free(&decompressor);
    return code;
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

static int launch(cuda_function function, struct dimensions grid, struct dimensions block,
                  unsigned shared_bytes, cuda_stream stream, void **args, void **extra,
                  bool is_captured) {
    unsigned threads = block.x * block.y * block.z;
    if (threads <= 1024 && threads > (unsigned)function->attributes[HIP_FUNCTION_BLOCK_THREADS])
        return 719;
    if ((uint64_t)grid.x * block.x > UINT32_MAX)
        return HIP_BAD_CONFIGURATION;
    return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                          !is_captured && fake_is_capturing(stream) ? NULL : stream, args, extra);
}

/* HIP 6.0 ignores the relaxed mode here. */
static int unless_refused(int code) {
    return fake_is_hip_before(6, 1) && !fake_is_hip_before(6, 0) && fake_is_capturing(NULL) ? 900
                                                                                            : code;
}

static int is_capturing(cuda_stream stream, int *status) {
    *status = stream && fake_is_capturing(stream);
    return 0;
}

static int call_host_function(cuda_stream stream, void (*function)(void *), void *argument) {
    int code = cuStreamSynchronize(stream);
    if (!code)
        function(argument);
    return code;
}

static atomic_int default_stream_calls, destructions;

static void check_overlap(void) {
    if (default_stream_calls && destructions && !fake_is_hip_before(6, 0) &&
        fake_is_hip_before(7, 0) && (fake_is_hip_before(6, 1) || !fake_is_hip_before(6, 2)))
        fake_crash("a stream was destroyed during a call on the default stream");
}

static void begin_call_on(cuda_stream stream) {
    default_stream_calls += !stream;
    check_overlap();
}

static int end_call_on(cuda_stream stream, int code) {
    default_stream_calls -= !stream;
    return code;
}

#define ON_STREAM(call) (begin_call_on(stream), end_call_on(stream, call))

static int destroy_stream(cuda_stream stream) {
    destructions++;
    check_overlap();
    int code = cuStreamDestroy_v2(stream);
    destructions--;
    return code;
}

#define GRID_AND_BLOCK_NAMED unsigned a, unsigned b, unsigned c, unsigned x, unsigned y, unsigned z
#define AS_DIMENSIONS                                                                              \
    (struct dimensions){a, b, c}, (struct dimensions) {                                            \
        x, y, z                                                                                    \
    }

/* X(HIP's call, its parameters, the same thing in the fake driver) */
#define SAME_CALLS(X)                                                                              \
    X(hipRuntimeGetVersion, (int *version), cuDriverGetVersion(version))                           \
    X(hipGetDevice, (int *device), get_device(device))                                             \
    X(hipCtxGetCurrent, (cuda_context * context), cuCtxGetCurrent(context))                        \
    X(hipCtxSetCurrent, (cuda_context context), cuCtxSetCurrent(context))                          \
    X(hipDeviceSynchronize, (void), cuCtxSynchronize())                                            \
    X(hipThreadExchangeStreamCaptureMode, (int *mode), cuThreadExchangeStreamCaptureMode(mode))    \
    X(hipModuleGetFunction, (cuda_function * function, cuda_module module, const char *name),      \
      name[0] ? cuModuleGetFunction(function, module, name) : 1)                                   \
    X(hipModuleGetGlobal, (void **address, size_t *size, cuda_module module, const char *name),    \
      name[0] ? cuModuleGetGlobal_v2((cuda_address *)address, size, module, name) : 1)             \
    X(hipModuleLaunchKernel,                                                                       \
      (cuda_function function, GRID_AND_BLOCK_NAMED, unsigned bytes, cuda_stream stream,           \
       void **args, void **extra),                                                                 \
      ON_STREAM(                                                                                   \
          launch(function, AS_DIMENSIONS, bytes, stream, args, extra, !fake_is_hip_before(5, 6)))) \
    X(hipModuleLaunchCooperativeKernel,                                                            \
      (cuda_function function, GRID_AND_BLOCK_NAMED, unsigned bytes, cuda_stream stream,           \
       void **args),                                                                               \
      launch(function, AS_DIMENSIONS, bytes, stream, args, NULL, !fake_is_hip_before(7, 0)))       \
    X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,                                          \
      (int *count, cuda_function function, int threads, size_t bytes),                             \
      cuOccupancyMaxActiveBlocksPerMultiprocessor(count, function, threads, bytes))                \
    X(hipModuleOccupancyMaxPotentialBlockSize,                                                     \
      (int *grid, int *threads, cuda_function function, size_t bytes, int limit),                  \
      cuOccupancyMaxPotentialBlockSize(grid, threads, function, NULL, bytes, limit))               \
    X(hipLaunchHostFunc, (cuda_stream stream, void (*function)(void *), void *argument),           \
      call_host_function(stream, function, argument))                                              \
    X(hipModuleLoadData, (cuda_module * module, const void *image), load(module, image))           \
    X(hipGetDeviceProperties, (struct hip_properties * properties, int device),                    \
      describe(properties, device))                                                                \
    X(hipDevicePrimaryCtxRetain, (cuda_context * context, int device),                             \
      find_primary(context, device))                                                               \
    X(hipSetDevice, (int device), set_device(device))                                              \
    X(hipDeviceReset, (void), reset())                                                             \
    X(hipPointerGetAttribute, (void *data, int attribute, void *address),                          \
      attribute == HIP_BUFFER_ID ? read_buffer_id(data, address) : 1)                              \
    X(hipMemGetAddressRange, (void **base, size_t *size, void *address),                           \
      size ? find_range(base, address) : 1)                                                        \
    X(hipMalloc, (void **address, size_t size), cuMemAlloc_v2((cuda_address *)address, size))      \
    X(hipMallocManaged, (void **address, size_t size, unsigned flags),                             \
      cuMemAllocManaged((cuda_address *)address, size, flags))                                     \
    X(hipHostMalloc, (void **address, size_t size, unsigned flags),                                \
      flags ? 1 : cuMemAllocHost_v2(address, size))                                                \
    X(hipFree, (void *address), cuMemFree_v2((uintptr_t)address))                                  \
    X(hipMallocAsync, (void **address, size_t size, cuda_stream stream),                           \
      cuMemAllocAsync((cuda_address *)address, size, stream))                                      \
    X(hipFreeAsync, (void *address, cuda_stream stream),                                           \
      cuMemFreeAsync((uintptr_t)address, stream))                                                  \
    X(hipHostFree, (void *address), cuMemFreeHost(address))                                        \
    X(hipHostRegister, (void *address, size_t size, unsigned flags),                               \
      cuMemHostRegister_v2(address, size, flags))                                                  \
    X(hipHostUnregister, (void *address), cuMemHostUnregister(address))                            \
    X(hipHostGetDevicePointer, (void **on_device, void *address, unsigned flags),                  \
      cuMemHostGetDevicePointer_v2((cuda_address *)on_device, address, flags))                     \
    X(hipMemcpyAsync, (void *to, const void *from, size_t size, int kind, cuda_stream stream),     \
      kind == HIP_COPY_ANY                                                                         \
          ? ON_STREAM(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream))                 \
          : 1)                                                                                     \
    X(hipMemsetAsync, (void *to, int value, size_t size, cuda_stream stream),                      \
      ON_STREAM(cuMemsetD8Async((uintptr_t)to, (unsigned char)value, size, stream)))               \
    X(hipMemsetD16Async, (void *to, unsigned short value, size_t count, cuda_stream stream),       \
      cuMemsetD16Async((uintptr_t)to, value, count, stream))                                       \
    X(hipMemsetD32Async, (void *to, int value, size_t count, cuda_stream stream),                  \
      cuMemsetD32Async((uintptr_t)to, (unsigned)value, count, stream))                             \
    X(hipMemGetInfo, (size_t *available, size_t *total), cuMemGetInfo_v2(available, total))        \
    X(hipStreamCreateWithFlags, (cuda_stream * stream, unsigned flags),                            \
      cuStreamCreate(stream, flags))                                                               \
    X(hipStreamDestroy, (cuda_stream stream), destroy_stream(stream))                              \
    X(hipStreamSynchronize, (cuda_stream stream),                                                  \
      stream ? unless_refused(cuStreamSynchronize(stream))                                         \
             : ON_STREAM(cuStreamSynchronize(stream)))                                             \
    X(hipStreamQuery, (cuda_stream stream),                                                        \
      stream ? unless_refused(cuStreamQuery(stream)) : ON_STREAM(cuStreamQuery(stream)))           \
    X(hipStreamIsCapturing, (cuda_stream stream, int *status), is_capturing(stream, status))       \
    X(hipStreamWriteValue32, (cuda_stream stream, void *address, uint32_t value, unsigned flags),  \
      cuStreamWriteValue32_v2(stream, (uintptr_t)address, value, flags))                           \
    X(hipStreamWaitEvent, (cuda_stream stream, cuda_event event, unsigned flags),                  \
      ON_STREAM(cuStreamWaitEvent(stream, event, flags)))                                          \
    X(hipEventCreateWithFlags, (cuda_event * event, unsigned flags), cuEventCreate(event, flags))  \
    X(hipEventDestroy, (cuda_event event), cuEventDestroy_v2(event))                               \
    X(hipEventRecord, (cuda_event event, cuda_stream stream),                                      \
      ON_STREAM(cuEventRecord(event, stream)))                                                     \
    X(hipEventSynchronize, (cuda_event event), unless_refused(cuEventSynchronize(event)))          \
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
    X(hipGraphDestroy, (cuda_graph graph), cuGraphDestroy(graph))                                  \
    X(hipGraphExecDestroy, (cuda_graph_exec exec), cuGraphExecDestroy(exec))                       \
    X(hipGraphLaunch, (cuda_graph_exec exec, cuda_stream stream), cuGraphLaunch(exec, stream))

#define DEFINE_CALL(name, parameters, body)                                                        \
    int name parameters {                                                                          \
        return noted(body);                                                                        \
    }
SAME_CALLS(DEFINE_CALL)
