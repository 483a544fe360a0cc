/* Launches an empty kernel in batches, through the driver or through a library that nvcc has built.
 * It prints the median nanoseconds for a launch, and the KiB by which it grew after the first
 * tenth. usage: launch_many BATCHES [LIBRARY] */
#include "bench/bench.h"
#include "tests/support/driver.h"

enum {
    LAUNCHES = 400, /* few enough that the driver's queue does not fill */
    MAX_TIMED = 401
};

static cuda_function function;
static cuda_stream stream;

static int launch_by_driver(int count) {
    int code = 0;
    for (int i = 0; i < count; i++)
        code |= raw.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    return code;
}

static bool prepare_driver(void) {
    static const char ptx[] =
        ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n";
    cuda_context context = NULL;
    cuda_module module = NULL;
    return raw_open() && !raw.cuInit(0) && !raw.cuDevicePrimaryCtxRetain(&context, 0) &&
           !raw.cuCtxSetCurrent(context) && !raw.cuModuleLoadData(&module, ptx) &&
           !raw.cuModuleGetFunction(&function, module, "empty") && !raw.cuStreamCreate(&stream, 0);
}

int main(int argc, char **argv) {
    static double times[MAX_TIMED];
    long batches = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
    if (batches < 1 || (argc > 2 ? !library : !prepare_driver()))
        return 1;
    int (*launch)(int) = library ? dlsym(library, "launch_some") : launch_by_driver;
    int (*wait)(void) = library ? dlsym(library, "wait_for_them") : raw.cuCtxSynchronize;
    long resident = 0;
    for (long batch = 0; batch < batches; batch++) {
        int64_t started = clock_now();
        int code = launch(LAUNCHES);
        times[batch % MAX_TIMED] = (double)(clock_now() - started) / LAUNCHES;
        if (code || wait())
            return 1;
        if (batch == batches / 10)
            resident = resident_kib();
    }
    long growth = resident_kib() - resident;
    printf("%.1f %ld\n", median(times, batches < MAX_TIMED ? (size_t)batches : MAX_TIMED), growth);
    return 0;
}
