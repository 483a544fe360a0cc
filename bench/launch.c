/* Measures the cost of launching an empty kernel through fatrt, its MLIR library and cudart,
 * against cuLaunchKernel. The ways of launching run in turn, and each ratio is the median over the
 * rounds, since the driver's own cost drifts by more than the differences.
 * usage: launch PTX [LIBRARY], with the text of launch.ptx and a build of launch_compiled.cu */
#include "bench/bench.h"
#include "empty.h"
#include "tests/support/driver.h"
#include "tools/mlir/mgpu.h"
#include "util/span.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    ROUNDS = 401,
    LAUNCHES = 400, /* in a batch: few enough that the driver's queue does not fill */
    MAX_THREADS = 8
};

struct bench_stream {
    fatrt_stream handle;
    mgpu_stream native;
};

static int (*launch_by_stub)(int count, mgpu_stream stream);
static int (*launch_by_handle)(int count, mgpu_stream stream, void **args);
static void *args[] = {&(unsigned){1}, &(float){2}, &(float *){NULL}, &(float *){NULL}};
static fatrt_context context;
static fatrt_kernel kernel;
static mgpu_module mlir_module;
static void *native_context, *function;
static bool on_default_stream;
static pthread_barrier_t barrier;
static _Atomic long allocations;
static _Thread_local bool counting;

#define COUNT_CALLS(name, parameters, arguments)                                                   \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        allocations += counting;                                                                   \
        return __real_##name arguments;                                                            \
    }
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(realloc, (void *old, size_t size), (old, size))

/* Defines a way of launching a batch. It returns 0 if each launch did. */
#define BATCH(name, launch)                                                                        \
    static int name(struct bench_stream on) {                                                      \
        int failed = 0;                                                                            \
        for (int i = 0; i < LAUNCHES; i++)                                                         \
            failed |= (int)(launch);                                                               \
        return failed;                                                                             \
    }

static inline int launch_bare(struct bench_stream on) {
    return raw.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, on.native, args, NULL);
}

/* The least that a launch can ask of the driver and still notice a reset. */
static inline int launch_after_id(struct bench_stream on) {
    unsigned long long id = 0;
    return raw.cuCtxGetId(native_context, &id) || launch_bare(on);
}

/* The same, where the default stream needs a context and none is current. */
static inline int launch_pushed(struct bench_stream on) {
    struct native_context *popped = NULL;
    return raw.cuCtxPushCurrent_v2(native_context) || launch_after_id(on) ||
           raw.cuCtxPopCurrent_v2(&popped);
}

/* The lookup and the launch, as MLIR 22 emits them. */
static inline int launch_mlir(struct bench_stream on) {
    mgpuLaunchKernel(mgpuModuleGetFunction(mlir_module, "main_kernel"), 1, 1, 1, 1, 1, 1, 0,
                     on.native, args, NULL);
    return 0;
}

BATCH(bare, launch_bare(on))
BATCH(after_id, launch_after_id(on))
BATCH(pushed, launch_pushed(on))
BATCH(mlir, launch_mlir(on))
BATCH(typed, empty_launch_main_kernel(context,
                                      FATRT_LAUNCH(.grid = {1}, .block = {1}, .stream = on.handle),
                                      1U, 2.0F, NULL, NULL))
BATCH(untyped, fatrt_kernel_launch(kernel, context,
                                   FATRT_LAUNCH(.grid = {1, 1, 1}, .block = {1, 1, 1},
                                                .stream = on.handle, .args = args)))

static int by_stub(struct bench_stream on) {
    return launch_by_stub(LAUNCHES, on.native);
}

static int by_handle(struct bench_stream on) {
    return launch_by_handle(LAUNCHES, on.native, args);
}

/* The first is the floor, and the second shows the noise. cudart's come last. */
static const struct way {
    const char *name;
    int (*batch)(struct bench_stream on);
    bool without_context;
} ways[] = {{"cuLaunchKernel", bare, false},
            {"cuLaunchKernel again", bare, false},
            {"cuCtxGetId and cuLaunchKernel", after_id, false},
            {"those between a push and a pop", pushed, true},
            {"typed", typed, false},
            {"typed, no current context", typed, true},
            {"fatrt_kernel_launch", untyped, false},
            {"mgpu", mlir, false},
            {"mgpu, no current context", mlir, true},
            {"<<<>>>", by_stub, false},
            {"cudaLaunchKernel with a handle", by_handle, false}};

static size_t way_count = COUNT_OF(ways);
static _Atomic int64_t totals[ROUNDS][COUNT_OF(ways)];

static int64_t time_batch(const struct way *way, struct bench_stream on) {
    int failed = raw.cuCtxSetCurrent(way->without_context ? NULL : native_context);
    pthread_barrier_wait(&barrier);
    counting = true;
    int64_t started = clock_now();
    failed |= way->batch(on);
    int64_t elapsed = clock_now() - started;
    counting = false;
    pthread_barrier_wait(&barrier);
    check(on.native ? fatrt_stream_wait(on.handle) : fatrt_context_wait(context));
    if (!failed)
        return elapsed;
    fprintf(stderr, "a launch failed (%s): %d\n", way->name, failed);
    exit(1);
}

static void *run_rounds(void *unused) {
    struct bench_stream on = {.native = on_default_stream ? NULL : mgpuStreamCreate()};
    unsigned seed = 1; /* the same on every thread */
    if (on.native)
        check(fatrt_stream_adopt(context, on.native, FATRT_BORROW, &on.handle));
    for (int round = 0; round < ROUNDS; round++) {
        size_t order[COUNT_OF(ways)] = {0};
        for (size_t way = 0; way < way_count; way++) {
            size_t place = (size_t)rand_r(&seed) % (way + 1);
            order[way] = order[place];
            order[place] = way;
        }
        for (size_t turn = 0; turn < way_count; turn++)
            totals[round][order[turn]] += time_batch(&ways[order[turn]], on);
    }
    if (on.native) {
        check(fatrt_stream_destroy(on.handle));
        mgpuStreamDestroy(on.native);
    }
    return unused;
}

static void measure(unsigned thread_count) {
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&barrier, NULL, thread_count);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t way = 0; way < way_count; way++)
            totals[round][way] = 0;
    for (unsigned i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, run_rounds, NULL))
            exit(1);
    for (unsigned i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
    printf("  %u thread%s\n", thread_count,
           on_default_stream   ? ", default stream"
           : thread_count == 1 ? ""
                               : "s");
    for (size_t way = 0; way < way_count; way++) {
        double times[ROUNDS];
        double ratios[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            times[round] = (double)totals[round][way] / LAUNCHES / thread_count;
            ratios[round] = (double)totals[round][way] / (double)totals[round][0];
        }
        printf("    %-32s %7.0f ns  %.3f\n", ways[way].name, median(times, ROUNDS),
               median(ratios, ROUNDS));
    }
}

static void open_cudart(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    launch_by_stub = dlsym(library, "launch_by_stub");
    launch_by_handle = dlsym(library, "launch_by_handle");
}

int main(int argc, char **argv) {
    fatrt_device_info device = {.struct_size = sizeof device};
    if (argc < 2)
        return 2;
    if (fatrt_device_describe(FATRT_BACKEND_CUDA, 0, &device) || !raw_open()) {
        puts("  skipped: there is no NVIDIA GPU");
        return 0;
    }
    if (argc > 2)
        open_cudart(argv[2]);
    else
        way_count -= 2;
    check(fatrt_context_primary(FATRT_BACKEND_CUDA, 0, &context));
    check(fatrt_context_native(context, &native_context));
    check(fatrt_module_kernel(empty_module(), context, "main_kernel", &kernel));
    check(fatrt_kernel_native(kernel, context, &function));
    mlir_module = mgpuModuleLoadJIT(argv[1], 2);
    if (typed((struct bench_stream){0})) /* its first call looks the kernel up */
        return 1;
    printf("  %s, driver for CUDA %u\n", device.name, device.driver_version);
    measure(1);
    measure(MAX_THREADS);
    on_default_stream = true;
    measure(1);
    printf("  allocations by fatrt while launching: %ld\n", allocations);
    return 0;
}
