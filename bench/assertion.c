/* Measures the cost of an assertion that passes, against CUDA's own assert. The variants run in
 * turn, and each time is the median over the rounds. usage: assertion FATBIN */
#include "bench/bench.h"

enum {
    ROUNDS = 101,
    COUNT = 1 << 25,
    BLOCK = 256,
    WAYS = 4,
    PEER = 1
};

static const char *const ways[WAYS] = {"none", "assert", "FATRT_ASSERT", "FATRT_CHECK_BOUNDS"};
static fatrt_context context;
static fatrt_event start, end;
static void *indexes, *out;

static double time_launch(fatrt_kernel kernel) {
    float milliseconds = 0;
    fatrt_launch launch =
        FATRT_STRUCT(fatrt_launch, .grid = {COUNT / BLOCK, 1, 1}, .block = {BLOCK, 1, 1},
                     .args = (void *[]){(void *)&indexes, (void *)&out, &(int){COUNT}});
    check(fatrt_kernel_launch(kernel, context, &launch)); /* keeps the GPU busy while we queue */
    check(fatrt_event_record(start, FATRT_DEFAULT_STREAM));
    check(fatrt_kernel_launch(kernel, context, &launch));
    check(fatrt_event_record(end, FATRT_DEFAULT_STREAM));
    check(fatrt_event_wait(end));
    check(fatrt_event_elapsed(start, end, &milliseconds));
    return 1000.0 * milliseconds;
}

static void measure(fatrt_module module, const char *workload) {
    fatrt_kernel kernels[WAYS];
    double times[WAYS][ROUNDS];
    for (int way = 0; way < WAYS; way++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%s", workload, ways[way]);
        check(fatrt_module_kernel(module, context, name, &kernels[way]));
    }
    for (int round = 0; round < ROUNDS; round++)
        for (int turn = 0; turn < WAYS; turn++)
            times[(round + turn) % WAYS][round] = time_launch(kernels[(round + turn) % WAYS]);
    for (int way = 0; way < WAYS; way++) {
        int registers = 0;
        check(
            fatrt_kernel_get_attribute(kernels[way], context, FATRT_KERNEL_REGISTERS, &registers));
        printf("  %-6s %-18s %7.1f us  %.3f  %d registers\n", workload, ways[way],
               median(times[way], ROUNDS), median(times[way], ROUNDS) / median(times[PEER], ROUNDS),
               registers);
    }
}

static void *new_zeros(void) {
    fatrt_buffer buffer;
    void *address = NULL;
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, COUNT * sizeof(int), &buffer));
    check(fatrt_buffer_fill_async(buffer, 0, 0, COUNT * sizeof(int), FATRT_DEFAULT_STREAM));
    check(fatrt_buffer_address(buffer, &address));
    return address;
}

int main(int argc, char **argv) {
    fatrt_module module;
    if (argc != 2 || fatrt_context_primary(FATRT_BACKEND_CUDA, 0, &context)) {
        puts("  skipped: it needs an NVIDIA GPU and nvcc");
        return 0;
    }
    check(fatrt_module_load_file(context, argv[1], NULL, &module));
    check(fatrt_event_create(context, FATRT_EVENT_TIMING, &start));
    check(fatrt_event_create(context, FATRT_EVENT_TIMING, &end));
    indexes = new_zeros();
    out = new_zeros();
    measure(module, "gather");
    measure(module, "loop");
    return 0;
}
