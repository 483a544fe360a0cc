/* fatrt inside a CUDA Runtime program: memory, streams and kernels pass in both directions. */
#include "saxpy.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 256
};

static void check(fatrt_status status) {
    if (status == FATRT_OK)
        return;
    fprintf(stderr, "%s\n", fatrt_error_message());
    exit(1);
}

static void check_cudart(cudaError_t error) {
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "cudart: %s\n", cudaGetErrorString(error));
    exit(1);
}

int main(void) {
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)i;

    /* cudart allocates x and creates the stream. */
    void *x = NULL;
    cudaStream_t native_stream = NULL;
    check_cudart(cudaMalloc(&x, sizeof values));
    check_cudart(cudaStreamCreateWithFlags(&native_stream, cudaStreamNonBlocking));
    check_cudart(cudaMemcpyAsync(x, values, sizeof values, cudaMemcpyHostToDevice, native_stream));

    /* fatrt allocates y and loads the kernel. */
    fatrt_context context;
    fatrt_stream stream;
    fatrt_kernel kernel;
    fatrt_buffer y_buffer;
    void *y = NULL;
    check(fatrt_context_current(FATRT_BACKEND_CUDA, &context));
    check(fatrt_stream_adopt(context, native_stream, FATRT_BORROW, &stream));
    check(fatrt_module_kernel(saxpy_module(), context, "saxpy", &kernel));
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof values, &y_buffer));
    check(fatrt_buffer_fill_async(y_buffer, 0, 0, sizeof values, stream));
    check(fatrt_buffer_address(y_buffer, &y));

    /* Each launches y += 2 * x once. */
    uint32_t n = COUNT;
    float a = 2;
    void *args[] = {&n, &a, (void *)&x, (void *)&y};
    void *native_kernel = NULL;
    check(saxpy_launch_saxpy(context, FATRT_LAUNCH(.grid = {1}, .block = {COUNT}, .stream = stream),
                             n, a, x, y));
    check(fatrt_kernel_native(kernel, context, &native_kernel));
    check_cudart(cudaLaunchKernel(native_kernel, (dim3){1, 1, 1}, (dim3){COUNT, 1, 1}, args, 0,
                                  native_stream));

    check_cudart(cudaMemcpyAsync(values, y, sizeof values, cudaMemcpyDeviceToHost, native_stream));
    check(fatrt_stream_wait(stream));
    check(fatrt_stream_destroy(stream));
    check_cudart(cudaStreamDestroy(native_stream));
    check_cudart(cudaFree(x));
    /* y is left for fatrt's exit handler. */

    for (int i = 0; i < COUNT; i++)
        if (values[i] != 4 * (float)i) {
            fprintf(stderr, "value %d is %g, not %d\n", i, values[i], 4 * i);
            return 1;
        }
    puts("ok: fatrt and cudart");
    return 0;
}
