/* Asks a libcuda or a libamdhip64 for its GPUs, in a child process. The backends do not serve here:
 * they open the library that our own search path gives, and refuse an old one. */
#include "tools/cli/doctor/machine/driver_probe.h"

#include "backend/cuda/cuda_api.h"
#include "backend/hip/hip_api.h"
#include "backend/vendor_library.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/timed_child.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OTHER_CALLS(X) X(cuModuleLoadData, (cuda_module *, const void *))
#define ALL_CALLS(X) CUDA_REQUIRED_CALLS(X) HIP_REQUIRED_CALLS(X) OTHER_CALLS(X)

enum {
    MAX_DEPTH = 4 /* of the dependencies that are opened ahead */
};

/* The child's. */
static struct {
    ALL_CALLS(VENDOR_POINTER)
    const char *(*hipGetErrorName)(int);
} found;
static struct probe *shared;

static void name_call(const char *call) {
    snprintf(shared->call, sizeof shared->call, "%s", call);
}

static _Noreturn void finish(enum probe_outcome outcome) {
    const char *name = NULL;
    if (shared->code && found.hipGetErrorName)
        name = found.hipGetErrorName(shared->code);
    else if (shared->code && found.cuGetErrorName)
        found.cuGetErrorName(shared->code, &name);
    snprintf(shared->code_name, sizeof shared->code_name, "%s", name ? name : "an error");
    shared->outcome = outcome;
    _exit(0);
}

static void begin_call(const char *call, bool exists) {
    name_call(call);
    if (exists)
        return;
    snprintf(shared->message, sizeof shared->message, "it lacks %s", call);
    finish(PROBE_NOT_LOADED);
}

#define TRY(call, ...) (begin_call(#call, found.call), found.call(__VA_ARGS__))
/* Ends the probe with that outcome if the call fails. */
#define MUST(outcome, call, ...)                                                                   \
    ((shared->code = TRY(call, __VA_ARGS__)) ? finish(outcome) : (void)0)

static int limit_gpus(int count) {
    if (count < 1) {
        shared->code = VENDOR_NO_DEVICE;
        finish(PROBE_NOT_STARTED);
    }
    return count < MAX_PROBED_GPUS ? count : MAX_PROBED_GPUS;
}

/* Without the cache, the driver needs its compiler for this, and writes no file. */
static void try_jit(cuda_context context) {
    const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n.entry probe() { ret; }\n";
    cuda_module module = NULL;
    if (found.cuCtxPushCurrent_v2 && found.cuModuleLoadData &&
        TRY(cuCtxPushCurrent_v2, context) == VENDOR_OK)
        shared->lacks_jit = TRY(cuModuleLoadData, &module, ptx) == VENDOR_NO_JIT;
}

/* One that is full, or that another process has to itself, is no fault while a later one is free.
 */
static void use_a_gpu(void) {
    cuda_context context = NULL;
    for (int device = 0; device < shared->gpu_count; device++) {
        shared->code = TRY(cuDevicePrimaryCtxRetain, &context, device);
        if (shared->code == VENDOR_OK) {
            try_jit(context);
            return;
        }
    }
    finish(PROBE_GPU_UNUSABLE);
}

static void ask_cuda(bool uses_gpu) {
    int count = 0;
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    if (found.cuDriverGetVersion && TRY(cuDriverGetVersion, &shared->version) != VENDOR_OK)
        shared->version = 0;
    MUST(PROBE_NOT_STARTED, cuInit, 0);
    MUST(PROBE_NOT_STARTED, cuDeviceGetCount, &count);
    for (count = limit_gpus(count); shared->gpu_count < count; shared->gpu_count++) {
        int device = shared->gpu_count;
        struct probed_gpu *gpu = &shared->gpus[device];
        int major = 0;
        int minor = 0;
        MUST(PROBE_GPU_UNUSABLE, cuDeviceGetName, gpu->name, sizeof gpu->name - 1, device);
        MUST(PROBE_GPU_UNUSABLE, cuDeviceGetAttribute, &major, CUDA_DEVICE_MAJOR, device);
        MUST(PROBE_GPU_UNUSABLE, cuDeviceGetAttribute, &minor, CUDA_DEVICE_MINOR, device);
        snprintf(gpu->target, sizeof gpu->target, "sm_%d%d", major, minor);
    }
    if (uses_gpu && found.cuDevicePrimaryCtxRetain)
        use_a_gpu();
}

static void ask_hip(void) {
    int count = 0;
    int code = TRY(hipGetDeviceCount, &count); /* any call starts HIP */
    if (found.hipRuntimeGetVersion)
        found.hipRuntimeGetVersion(&shared->version);
    if ((shared->code = code))
        finish(PROBE_NOT_STARTED);
    for (count = limit_gpus(count); shared->gpu_count < count; shared->gpu_count++) {
        struct probed_gpu *gpu = &shared->gpus[shared->gpu_count];
        struct hip_properties properties = {0};
        MUST(PROBE_GPU_UNUSABLE, hipGetDeviceProperties, &properties, shared->gpu_count);
        snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)sizeof gpu->name - 1, properties.name);
        snprintf(gpu->target, sizeof gpu->target, "%.*s", (int)sizeof gpu->target - 1,
                 properties.target);
    }
}

/* The program's RPATH may give the library other dependencies than ours would. Once they are open,
 * the loader takes them by their sonames. */
static void open_dependencies(const struct library *order, const struct library *library,
                              int depth) {
    for (size_t i = 0; depth < MAX_DEPTH && i < library->file->needed.count; i++) {
        const char *name = library->file->needed.items[i];
        const struct library *dependency = load_order_find(order, name);
        if (!dependency || !dependency->path || dlopen(name, RTLD_LAZY | RTLD_NOLOAD))
            continue;
        open_dependencies(order, dependency, depth + 1);
        dlopen(dependency->path, RTLD_LAZY);
    }
}

static _Noreturn void run(const struct probe_request *request) {
    for (const char *const *name = request->unset; name && *name; name++)
        unsetenv(*name);
    name_call("dlopen");
    open_dependencies(request->order, request->library, 0);
    void *library = dlopen(request->library->path, RTLD_LAZY);
    if (!library) {
        snprintf(shared->message, sizeof shared->message, "%s", dlerror());
        finish(PROBE_NOT_LOADED);
    }
    ALL_CALLS(VENDOR_RESOLVE)
    found.hipGetErrorName = __extension__(const char *(*)(int)) dlsym(library, "hipGetErrorName");
    if (request->is_hip)
        ask_hip();
    else
        ask_cuda(request->uses_gpu);
    finish(PROBE_WORKS);
}

static void describe_end(const struct timed_child *child, struct probe *probe) {
    char status[32];
    snprintf(status, sizeof status, "exit status %d", WEXITSTATUS(child->status));
    snprintf(probe->message, sizeof probe->message, "%s%s%s",
             WIFSIGNALED(child->status) ? strsignal(WTERMSIG(child->status)) : status,
             child->last_error[0] ? "; its last message was: " : "", child->last_error);
}

void probe_driver(const struct probe_request *request, struct probe *probe) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared = or_exit(shared == MAP_FAILED ? NULL : shared);
    struct timed_child child = {0};
    if (timed_child_fork(&child))
        run(request);
    timed_child_wait(&child, request->seconds);
    *probe = *shared;
    munmap(shared, sizeof *shared);
    blob_free(&child.output);
    if (probe->outcome != PROBE_NOT_MADE)
        return;
    probe->outcome = child.has_timed_out ? PROBE_HUNG : PROBE_CRASHED;
    describe_end(&child, probe);
}
