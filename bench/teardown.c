/* Measures how a shutdown's time grows with the number of resources, half buffers and half events.
 * On a GPU it also times the plain driver calls that release as many. */
#include "bench/bench.h"
#include "tests/support/driver.h"

enum {
    MAX_RESOURCES = 100000,
    REPEATS = 3
};

static double time_shutdown(fatrt_context context, int count) {
    for (int i = 0; i < count; i += 2) {
        fatrt_buffer buffer;
        fatrt_event event;
        check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 256, &buffer));
        check(fatrt_event_create(context, 0, &event));
    }
    int64_t started = clock_now();
    check(fatrt_shutdown());
    int64_t elapsed = clock_now() - started;

    /* The handles outlive the shutdown, and would lengthen the next one. */
    static fatrt_resource_info left[MAX_RESOURCES] = {{.struct_size = sizeof left[0]}};
    size_t left_count = 0;
    check(fatrt_resource_list(left, MAX_RESOURCES, &left_count));
    for (size_t i = 0; i < left_count; i++)
        check(left[i].kind == FATRT_RESOURCE_EVENT ? fatrt_event_destroy((fatrt_event){left[i].id})
                                                   : fatrt_buffer_free((fatrt_buffer){left[i].id}));
    check(fatrt_start(FATRT_BACKEND_DEFAULT));
    return (double)elapsed / count;
}

static double time_driver(int count) {
    static cuda_address buffers[MAX_RESOURCES / 2];
    static cuda_event events[MAX_RESOURCES / 2];
    int failed = 0;
    for (int i = 0; i < count / 2; i++)
        failed |= raw.cuMemAlloc_v2(&buffers[i], 256) |
                  raw.cuEventCreate(&events[i], CUDA_EVENT_NO_TIMING);
    int64_t started = clock_now();
    for (int i = 0; i < count / 2; i++)
        failed |= raw.cuEventDestroy_v2(events[i]);
    for (int i = 0; i < count / 2; i++)
        failed |= raw.cuMemFree_v2(buffers[i]);
    if (failed)
        exit(1);
    return (double)(clock_now() - started) / count;
}

int main(void) {
    fatrt_context_info info = {.struct_size = sizeof info};
    fatrt_context context;
    cuda_context native = NULL;
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    check(fatrt_context_describe(context, &info));
    /* The retain also keeps the context's own destruction out of the figures. */
    bool gpu = info.backend == FATRT_BACKEND_CUDA && raw_open() &&
               !raw.cuDevicePrimaryCtxRetain(&native, 0) && !raw.cuCtxSetCurrent(native);
    printf("  %s backend\n", fatrt_backend_name(info.backend));
    for (int count = 1000; count <= MAX_RESOURCES; count *= 10) {
        double ours[REPEATS];
        double bare[REPEATS];
        for (int i = 0; i < REPEATS; i++) {
            ours[i] = time_shutdown(context, count);
            bare[i] = gpu ? time_driver(count) : 0;
        }
        printf("    %6d resources  %6.0f ns each", count, median(ours, REPEATS));
        if (gpu)
            printf("  bare driver %6.0f ns  %.2f", median(bare, REPEATS),
                   median(ours, REPEATS) / median(bare, REPEATS));
        printf("\n");
    }
    return 0;
}
