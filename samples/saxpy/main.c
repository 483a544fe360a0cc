/* Runs saxpy on the GPU if there is one, else on the host, and checks it against a plain loop. */
#include "saxpy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 100000,
    BLOCK = 256
};

static float x[COUNT], y[COUNT], result[COUNT];

static void check(fatrt_status status) {
    if (status == FATRT_OK)
        return;
    fprintf(stderr, "%s\n", fatrt_error_message());
    exit(1);
}

static fatrt_buffer upload(fatrt_context context, const float *values, void **address) {
    fatrt_buffer buffer;
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, COUNT * sizeof(float), &buffer));
    check(fatrt_buffer_write(buffer, 0, values, COUNT * sizeof(float)));
    check(fatrt_buffer_address(buffer, address));
    return buffer;
}

/* Prints why each GPU backend is unusable: the first line of its error. */
static void print_why_no_gpu(void) {
    int count = 0;
    for (fatrt_backend gpu = FATRT_BACKEND_CUDA; gpu <= FATRT_BACKEND_HIP; gpu++)
        if (fatrt_device_count(gpu, &count) != FATRT_OK) {
            const char *reason = strchr(fatrt_error_message(), ' ') + 1;
            printf("%.*s\n", (int)strcspn(reason, "\n"), reason);
        }
}

int main(void) {
    uint32_t n = COUNT;
    float a = 2.5F;
    for (uint32_t i = 0; i < n; i++) { /* small enough that every result is exact */
        x[i] = (float)i;
        y[i] = (float)(i % 7);
    }

    fatrt_device_info device = {.struct_size = sizeof device};
    fatrt_context context;
    check(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &device));
    if (device.backend == FATRT_BACKEND_HOST && !getenv("FATRT_BACKEND"))
        print_why_no_gpu();
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    printf("saxpy of %u values on %s (%s)\n", n, device.name, device.target);

    void *x_address = NULL;
    void *y_address = NULL;
    fatrt_buffer x_buffer = upload(context, x, &x_address);
    fatrt_buffer y_buffer = upload(context, y, &y_address);
    const fatrt_launch *launch = FATRT_LAUNCH(.grid = {(n + BLOCK - 1) / BLOCK}, .block = {BLOCK});
    check(saxpy_launch_saxpy(context, launch, n, a, x_address, y_address));
    check(fatrt_buffer_read(y_buffer, 0, result, sizeof result));
    check(fatrt_buffer_free(x_buffer));
    check(fatrt_buffer_free(y_buffer));

    for (uint32_t i = 0; i < n; i++)
        if (result[i] != a * x[i] + y[i]) {
            fprintf(stderr, "value %u is %g, not %g\n", i, result[i], a * x[i] + y[i]);
            return 1;
        }
    printf("ok: backend=%s\n", fatrt_backend_name(device.backend));
    return 0;
}
