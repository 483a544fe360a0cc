/* Defines a kernel, launches it and undoes it, 10,000 times. usage: units IMAGE */
#include "bench/bench.h"

enum {
    CYCLES = 10000,
    WINDOW = 1000
};

static fatrt_context context;
static void *out;

static double cycle(const char *image, size_t size) {
    int64_t started = clock_now();
    fatrt_unit unit;
    fatrt_kernel kernel;
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                       .args = (void *[]){(void *)&out}, .arg_count = 1);
    check(fatrt_unit_open(FATRT_NO_UNIT, "input", &unit));
    check(fatrt_unit_add_image(unit, image, size, NULL));
    check(fatrt_unit_commit(unit, context));
    check(fatrt_unit_kernel(unit, context, "answer", &kernel));
    check(fatrt_kernel_launch(kernel, context, &launch));
    check(fatrt_unit_undo(unit));
    return (double)(clock_now() - started) / 1000;
}

int main(int argc, char **argv) {
    static char image[1 << 20];
    static double times[CYCLES];
    fatrt_buffer buffer;
    long settled = 0;
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    fatrt_backend backend = image[0] == '\x7f' ? FATRT_BACKEND_HOST : FATRT_BACKEND_CUDA;
    if (fatrt_context_primary(backend, 0, &context) != FATRT_OK) {
        puts("  cuda: skipped, there is no NVIDIA GPU");
        return 0;
    }
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof(int), &buffer));
    check(fatrt_buffer_address(buffer, &out));
    for (int i = 0; i < CYCLES; i++) /* so that these pages do not count as growth */
        ((volatile double *)times)[i] = 1;
    for (int i = 0; i < CYCLES; i++) {
        times[i] = cycle(image, size);
        settled = i == WINDOW ? resident_kib() : settled;
    }
    long growth = resident_kib() - settled;
    double first = median(times, WINDOW);
    double last = median(times + CYCLES - WINDOW, WINDOW);
    printf("  %s: first %6.0f us  last %6.0f us  %.3f  growth %ld KiB\n",
           fatrt_backend_name(backend), first, last, last / first, growth);
    return 0;
}
