/* Compiles a kernel with NVRTC, links it against the embedded device library, and runs it. */
#include "library.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 64
};

static const char kernel_source[] =
    "extern __device__ float multiply_add(float a, float x, float y);\n"
    "extern \"C\" __global__ void saxpy(unsigned n, float a, const float *x, float *y) {\n"
    "    unsigned i = threadIdx.x;\n"
    "    if (i < n)\n"
    "        y[i] = multiply_add(a, x[i], y[i]);\n"
    "}\n";

static void stop(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void check(fatrt_status status) {
    if (status != FATRT_OK)
        stop(fatrt_error_message());
}

static void check_nvrtc(nvrtcResult result) {
    if (result != NVRTC_SUCCESS)
        stop(nvrtcGetErrorString(result));
}

/* Returns a relocatable cubin, which the caller frees. */
static char *compile(const char *target, size_t *size) {
    char architecture[96];
    snprintf(architecture, sizeof architecture, "-arch=%s", target);
    const char *options[] = {architecture, "-rdc=true", "--no-cache"};
    nvrtcProgram program = NULL;
    check_nvrtc(nvrtcCreateProgram(&program, kernel_source, "saxpy.cu", 0, NULL, NULL));
    check_nvrtc(nvrtcCompileProgram(program, 3, options));
    check_nvrtc(nvrtcGetCUBINSize(program, size));
    char *cubin = malloc(*size);
    if (!cubin)
        stop("out of memory");
    check_nvrtc(nvrtcGetCUBIN(program, cubin));
    check_nvrtc(nvrtcDestroyProgram(&program));
    return cubin;
}

static void run(fatrt_kernel kernel, fatrt_context context) {
    uint32_t n = COUNT;
    float a = 2;
    float values[COUNT];
    for (uint32_t i = 0; i < n; i++)
        values[i] = (float)i;
    fatrt_buffer buffer;
    void *address = NULL;
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof values, &buffer));
    check(fatrt_buffer_write(buffer, 0, values, sizeof values));
    check(fatrt_buffer_address(buffer, &address));
    void *args[] = {&n, &a, (void *)&address, (void *)&address};
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {COUNT, 1, 1},
                                       .args = args, .arg_count = 4);
    check(fatrt_kernel_launch(kernel, context, &launch));
    check(fatrt_buffer_read(buffer, 0, values, sizeof values));
    check(fatrt_buffer_free(buffer));
    for (uint32_t i = 0; i < n; i++)
        if (values[i] != (float)(3 * i))
            stop("the result is wrong");
}

int main(void) {
    fatrt_device_info device = {.struct_size = sizeof device};
    fatrt_context context;
    check(fatrt_device_describe(FATRT_BACKEND_CUDA, 0, &device));
    check(fatrt_context_primary(FATRT_BACKEND_CUDA, 0, &context));

    size_t size = 0;
    char *cubin = compile(device.target, &size);
    const fatrt_link_input inputs[] = {{.name = "saxpy.cu", .image = cubin, .size = size},
                                       {.module = library_module()}};
    fatrt_module module;
    fatrt_kernel kernel;
    check(fatrt_module_link(context, inputs, 2, NULL, &module));
    free(cubin);
    check(fatrt_module_kernel(module, context, "saxpy", &kernel));
    run(kernel, context);
    check(fatrt_module_unload(module));
    printf("ok: linked for %s\n", device.target);
    return 0;
}
