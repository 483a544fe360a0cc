/* Measures the cost of launching an empty kernel through fatrt, its MLIR library and cudart,
 * against cuLaunchKernel. The ways of launching run in turn, and each ratio is the median over the
 * rounds, since the driver's own cost drifts by more than the differences. usage: launch
 * [LIBCUDART] */
#include "bench/bench.h"
#include "tests/support/driver.h"
#include "tools/mlir/mgpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    ROUNDS = 401,
    LAUNCHES = 400, /* in a batch: few enough that the driver's queue does not fill */
    MAX_THREADS = 8
};

enum way {
    BARE,
    BARE_AGAIN, /* shows the noise */
    FATRT,
    FATRT_NO_CURRENT_CONTEXT,
    MLIR, /* the lookup and the launch, as MLIR 22 emits them */
    MLIR_NO_CURRENT_CONTEXT,
    CUDART,
    WAYS
};

typedef int cudart_launch(const void *function, fatrt_dim3 grid, fatrt_dim3 block, void **args,
                          size_t shared_bytes, void *stream);

static cudart_launch *launch_with_cudart;
static fatrt_context context;
static fatrt_kernel kernel;
static mgpu_module mlir_module;
static void *native_context, *function;
static bool on_default_stream;
static pthread_barrier_t barrier;
static _Atomic int64_t totals[ROUNDS][WAYS];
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

static int64_t time_batch(enum way way, fatrt_stream stream, void *native_stream) {
    const fatrt_dim3 one = {1, 1, 1};
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = one, .block = one, .stream = stream);
    int failed = raw.cuCtxSetCurrent(
        way == FATRT_NO_CURRENT_CONTEXT || way == MLIR_NO_CURRENT_CONTEXT ? NULL : native_context);
    pthread_barrier_wait(&barrier);
    counting = true;
    int64_t started = clock_now();
    for (int i = 0; i < LAUNCHES; i++)
        if (way <= BARE_AGAIN)
            failed |= raw.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, native_stream, NULL, NULL);
        else if (way < MLIR)
            failed |= (int)fatrt_kernel_launch(kernel, context, &launch);
        else if (way < CUDART)
            mgpuLaunchKernel(mgpuModuleGetFunction(mlir_module, "main_kernel"), 1, 1, 1, 1, 1, 1, 0,
                             native_stream, NULL, NULL);
        else if (launch_with_cudart)
            failed |= launch_with_cudart(function, one, one, NULL, 0, native_stream);
    int64_t elapsed = clock_now() - started;
    counting = false;
    pthread_barrier_wait(&barrier);
    check(fatrt_stream_wait(stream));
    if (!failed)
        return elapsed;
    fprintf(stderr, "a launch failed: %d\n", failed);
    exit(1);
}

static void *run_rounds(void *unused) {
    fatrt_stream stream;
    mgpu_stream native_stream = on_default_stream ? NULL : mgpuStreamCreate();
    unsigned seed = 1; /* the same on every thread */
    check(fatrt_stream_adopt(context, native_stream, FATRT_BORROW, &stream));
    for (int round = 0; round < ROUNDS; round++) {
        int first = rand_r(&seed) % WAYS;
        int step = 1 + rand_r(&seed) % (WAYS - 1); /* WAYS is prime, so each gets one turn */
        for (int turn = 0; turn < WAYS; turn++) {
            enum way way = (enum way)((first + turn * step) % WAYS);
            totals[round][way] += time_batch(way, stream, native_stream);
        }
    }
    check(fatrt_stream_destroy(stream));
    mgpuStreamDestroy(native_stream);
    return unused;
}

static void measure(unsigned thread_count) {
    static const char *const names[WAYS] = {"cuLaunchKernel",
                                            "cuLaunchKernel again",
                                            "fatrt",
                                            "fatrt, no current context",
                                            "mgpu",
                                            "mgpu, no current context",
                                            "cudaLaunchKernel"};
    pthread_t threads[MAX_THREADS];
    pthread_barrier_init(&barrier, NULL, thread_count);
    for (int round = 0; round < ROUNDS; round++)
        for (int way = 0; way < WAYS; way++)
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
    for (int way = 0; way < (launch_with_cudart ? WAYS : CUDART); way++) {
        double times[ROUNDS];
        double ratios[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            times[round] = (double)totals[round][way] / LAUNCHES / thread_count;
            ratios[round] = (double)totals[round][way] / (double)totals[round][BARE];
        }
        printf("    %-26s %7.0f ns  %.3f\n", names[way], median(times, ROUNDS),
               median(ratios, ROUNDS));
    }
}

int main(int argc, char **argv) {
    static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry main_kernel() { ret; }\n";
    fatrt_device_info device = {.struct_size = sizeof device};
    fatrt_module module;
    if (fatrt_device_describe(FATRT_BACKEND_CUDA, 0, &device) || !raw_open()) {
        puts("  skipped: there is no NVIDIA GPU");
        return 0;
    }
    void *cudart = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    launch_with_cudart = cudart ? (cudart_launch *)dlsym(cudart, "cudaLaunchKernel") : NULL;
    check(fatrt_context_primary(FATRT_BACKEND_CUDA, 0, &context));
    check(fatrt_context_native(context, &native_context));
    check(fatrt_module_load(context, ptx, sizeof ptx, NULL, &module));
    check(fatrt_module_kernel(module, context, "main_kernel", &kernel));
    mlir_module = mgpuModuleLoadJIT(ptx, 2);
    check(fatrt_kernel_native(kernel, context, &function));
    printf("  %s, driver for CUDA %u\n", device.name, device.driver_version);
    measure(1);
    measure(MAX_THREADS);
    on_default_stream = true;
    measure(1);
    printf("  allocations by fatrt while launching: %ld\n", allocations);
    return 0;
}
