/* What only HIP programs do. It looks its calls up, so that it may open HIP after main has begun.
 */
#include "scenario.h"
#include "tests/support/hip_api.h"
#include "tools/trace/intercept/hip_calls.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 4 << 20
};

static void *find(const char *name) {
    void *library = dlopen("libamdhip64.so", RTLD_NOW);
    MUST(!library);
    return dlsym(library, name);
}

#define DECLARE(name, parameters) typedef int name##_type parameters;
#define DECLARE_WATCHED(name, since, parameters, ...) DECLARE(name, parameters)
#define DECLARE_TWIN(suffix, ...) DECLARE_WATCHED(__VA_ARGS__)
WATCHED_HIP_CALLS(DECLARE_WATCHED, DECLARE_TWIN)
WATCHED_NEWER_HIP_CALLS(DECLARE_WATCHED)
DECLARE(hipGetLastError, (void))
DECLARE(hipGetProcAddress, (const char *, void **, int, uint64_t, int *))
DECLARE(hipSetDevice, (int))
DECLARE(hipMemsetD32Async, (void *, int, size_t, cuda_stream))
#define CALL(name, ...) ((name##_type *)find(#name))(__VA_ARGS__)

static void *buffer;
static cuda_module module;
static cuda_function kernel;

static void load(const char *name) {
    MUST(CALL(hipInit, 0) || CALL(hipMalloc, &buffer, SIZE) ||
         CALL(hipModuleLoadData, &module, image) ||
         CALL(hipModuleGetFunction, &kernel, module, name));
}

static void expect_last_error(int code) {
    MUST(!code || CALL(hipGetLastError) != code);
}

static void last_errors(void) {
    load("empty");
    expect_last_error(CALL(hipMalloc, &buffer, (size_t)1 << 50));
    expect_last_error(CALL(hipModuleGetFunction, &(cuda_function){0}, module, "absent"));
    expect_last_error(CALL(hipFree, (void *)64));
    for (int i = 0; i < 2; i++) /* the second takes the fast path */
        expect_last_error(
            CALL(hipModuleLaunchKernel, kernel, 1, 1, 1, 512, 1, 1, 0, NULL, NULL, NULL));
}

/* With "wrong" it loads on device 1. */
static void load_on_a_device(void) {
    MUST(CALL(hipInit, 0) || CALL(hipSetDevice, wrong));
    int code = CALL(hipModuleLoadData, &module, image);
    MUST(CALL(hipGetLastError) != code);
}

static void load_file(void) {
    MUST(CALL(hipInit, 0));
    CALL(hipModuleLoad, &module, "image");
}

/* Each allocator gets an address that another has just given back. */
static void allocators(void) {
    size_t pitch = 0;
    struct {
        void *address;
        size_t pitch, width, height;
    } pitched = {0};
#define PINNED(call)                                                                               \
    MUST(CALL(hipHostMalloc, &buffer, SIZE, 0) || CALL(hipHostFree, buffer) || (call) ||           \
         CALL(hipHostFree, buffer))
#define DEVICE(call, address)                                                                      \
    MUST(CALL(hipMalloc, &buffer, SIZE) || CALL(hipFree, buffer) || (call) ||                      \
         CALL(hipFree, address))
    PINNED(CALL(hipHostAlloc, &buffer, SIZE, 0));
    if (wrong)
        CALL(hipFreeHost, buffer);
    PINNED(CALL(hipMallocHost, &buffer, SIZE));
    PINNED(CALL(hipMemAllocHost, &buffer, SIZE));
    DEVICE(CALL(hipMemAllocPitch, &buffer, &pitch, 4096, SIZE / 4096, 4), buffer);
    DEVICE(CALL(hipMalloc3D, (struct opaque *)&pitched, (struct extent){4096, SIZE / 4096, 1}),
           pitched.address);
}

/* dlvsym goes around the preload, as an allocator that is newer than fatrt would. */
static void unwatched_allocator(void) {
    hipMalloc_type *allocate = dlvsym(dlopen("libamdhip64.so", RTLD_NOW), "hipMalloc", "hip_4.2");
    void *again = NULL;
    /* One of HIP's threads may map memory in between, and so take the address. */
    for (int tries = 0; !again || again != buffer; tries++) {
        MUST(tries == 20 || !allocate || CALL(hipMalloc, &buffer, SIZE) || CALL(hipFree, buffer));
        MUST(allocate(&again, SIZE));
    }
    MUST(CALL(hipFree, again));
    if (wrong)
        CALL(hipFree, again);
}

static void library_launch(void) {
    load(wrong ? "fault" : "empty");
    MUST(CALL(
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
        kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL, NULL, NULL, 0));
    MUST(CALL(hipDeviceSynchronize));
}

/* As Triton finds HIP's functions. */
static void free_through_looked_up_pointer(void) {
    hipFree_type *release = NULL;
    MUST(CALL(hipMalloc, &buffer, SIZE) ||
         CALL(hipGetProcAddress, "hipFree", (void **)&release, 600, 0, &(int){0}));
    MUST(release(buffer));
    if (wrong)
        release(buffer);
}

static void unwatched_call_in_child(void) {
    load("empty");
    MUST(CALL(hipMemsetD32Async, buffer, 0, 1, NULL) || CALL(hipDeviceSynchronize));
    if (fork() == 0) {
        alarm(10);
        _exit(wrong && CALL(hipMemsetD32Async, buffer, 0, 1, NULL));
    }
    wait(NULL);
}

static hipFree_type *free_late;

static void free_at_exit(void) {
    free_late(buffer);
}

static void late_free(void) {
    if (wrong)
        atexit(free_at_exit);
    load("empty");
    free_late = find("hipFree");
    if (!wrong)
        atexit(free_at_exit);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(last_errors),
                                                SCENARIO(load_on_a_device),
                                                SCENARIO(load_file),
                                                SCENARIO(allocators),
                                                SCENARIO(unwatched_allocator),
                                                SCENARIO(library_launch),
                                                SCENARIO(unwatched_call_in_child),
                                                SCENARIO(late_free),
                                                SCENARIO(free_through_looked_up_pointer),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
