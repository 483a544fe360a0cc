/* Uses two kernels of an image that is embedded in it, the second while the first runs. It is also
 * built as a plugin, with -DPLUGIN. usage: server library|module|reset|plugin|heap|overwrite|idle
 */
#include "tests/data/trace/gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MUST(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(9)) : (void)0)

__asm__(".section .rodata\n .balign 8\n embedded: .incbin \"image.ptx\"\n .byte 0\n .previous");
extern const char embedded[] __attribute__((visibility("hidden")));

void serve(const char *image, int as_module);

static int find(cuda_function *kernel, void *code, int as_module, const char *name) {
    return as_module ? cuModuleGetFunction(kernel, code, name) : gpu_find(kernel, code, name);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void serve(const char *image, int as_module) {
    cuda_function slow = NULL;
    cuda_function set = NULL;
    cuda_stream streams[2];
    void *code = NULL;
    void *out = NULL;
    int result = 0;
    image = image ? image : embedded;
    MUST(gpu_start() || gpu_alloc(&out, sizeof result) || cuStreamCreate(&streams[0], 1) ||
         cuStreamCreate(&streams[1], 1));
    MUST(as_module ? cuModuleLoadData((cuda_module *)&code, image)
                   : cuLibraryLoadData((cuda_library *)&code, image, NULL, NULL, 0, NULL, NULL, 0));
    MUST(find(&slow, code, as_module, "slow") ||
         gpu_launch_with(slow, 1, 1, 0, streams[0], ((void *[]){&(unsigned){400}})));
    double started = seconds();
    MUST(find(&set, code, as_module, "set") ||
         gpu_launch_with(set, 1, 1, 0, streams[1], ((void *[]){(void *)&out, &(int){1}})));
    MUST(gpu_stream_wait(streams[1]));
    const char *speed = seconds() - started > 0.25 ? "stalled" : "prompt";
    MUST(gpu_wait() || cuMemcpyAsync((uintptr_t)&result, (uintptr_t)out, sizeof result, NULL) ||
         gpu_wait());
    MUST(as_module ? cuModuleUnload(code) : gpu_unload(code));
    printf("%s %d\n", speed, result);
}

#ifndef PLUGIN
static char buffer[1 << 16];

static void serve_from_plugin(void) {
    MUST(gpu_start());
    dlclose(dlopen("./plugin.so", RTLD_NOW));
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    MUST(!plugin);
    ((__typeof__(&serve))dlsym(plugin, "serve"))(NULL, 0);
}

/* With $BIAS, the image changes after the context has started. */
static void serve_from_buffer(void) {
    snprintf(buffer, sizeof buffer, "%s", embedded);
    MUST(gpu_start());
    if (getenv("BIAS"))
        strstr(buffer, "bias = 100")[strlen("bias = ")] = '3';
    serve(buffer, 1);
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "";
    char *copy = strdup(embedded);
    if (strcmp(way, "reset") == 0)
        MUST(gpu_start() || gpu_reset());
    if (strcmp(way, "plugin") == 0)
        serve_from_plugin();
    else if (strcmp(way, "overwrite") == 0)
        serve_from_buffer();
    else if (strcmp(way, "idle") == 0)
        MUST(cuCtxGetCurrent(&(cuda_context){NULL}) != 3);
    else
        serve(strcmp(way, "heap") == 0 ? copy : NULL, strcmp(way, "module") == 0);
    free(copy);
    return 0;
}
#endif
