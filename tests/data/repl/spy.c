/* Intercepts cudart and prints the calls that reach it, so that their order can be seen without a
 * GPU. It saves each module's image as N.fatbin, and prints "unregistered" for a stub or a variable
 * that cudart would not know. */
#include "registration/hooks/hooks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SYMBOLS = 256
};

static struct {
    const void *address;
    const char *name;
    fatrt_vendor_handle module;
} symbols[MAX_SYMBOLS];
static void *modules[MAX_SYMBOLS];
static size_t symbol_count, module_count;
static int device;

static void print(const char *what, const char *name) {
    printf("%s%s\n", what, name);
    fflush(stdout);
}

fatrt_vendor_handle __cudaRegisterFatBinary(struct fatbin_wrapper *wrapper) {
    char path[32];
    uint64_t size = 0;
    snprintf(path, sizeof path, "%zu.fatbin", module_count);
    memcpy(&size, (const char *)wrapper->image + 8, sizeof size);
    FILE *file = fopen(path, "w");
    if (file) {
        fwrite(wrapper->image, 1, 16 + size, file);
        fclose(file);
    }
    return &modules[module_count++];
}

void __cudaRegisterFatBinaryEnd(fatrt_vendor_handle handle) {
    *handle = handle;
}

void __cudaUnregisterFatBinary(fatrt_vendor_handle handle) {
    print(*handle ? "unregister" : "unregister again", "");
    *handle = NULL;
}

static void add(fatrt_vendor_handle handle, const void *address, const char *name) {
    symbols[symbol_count].address = address;
    symbols[symbol_count].name = name;
    symbols[symbol_count++].module = handle;
    print("register ", name);
}

static const char *name_of(const void *address) {
    for (size_t i = 0; i < symbol_count; i++)
        if (symbols[i].address == address && *symbols[i].module)
            return symbols[i].name;
    return "unregistered";
}

/* The arguments after those that are read here are left out. */
void spy_function(fatrt_vendor_handle handle, const void *stub,
                  const char *name) __asm__("__cudaRegisterFunction");
void spy_variable(fatrt_vendor_handle handle, const void *shadow,
                  const char *name) __asm__("__cudaRegisterVar");

void spy_function(fatrt_vendor_handle handle, const void *stub, const char *name) {
    add(handle, stub, name);
}

void spy_variable(fatrt_vendor_handle handle, const void *shadow, const char *name) {
    add(handle, shadow, name);
}

int __cudaPushCallConfiguration(void) {
    return 0;
}

int __cudaPopCallConfiguration(void) {
    return 0;
}

int cudaGetLastError(void) {
    return 0;
}

int cudaLaunchKernel(const void *stub) {
    print("launch ", name_of(stub));
    return 0;
}

int cudaFuncSetAttribute(const void *stub) {
    print("attribute ", name_of(stub));
    return 0;
}

int cudaGraphAddKernelNode(void *node, void *graph, void *after, size_t count,
                           const void *const *params) {
    print(graph || after || count ? "wrong " : node ? "kept node " : "node ", name_of(*params));
    return 0;
}

int cudaMemcpyToSymbol(const void *shadow) {
    print("copy ", name_of(shadow));
    return 0;
}

int cudaSetDevice(int number) {
    device = number;
    return 0;
}

int cudaGetSymbolAddress(const char **address, const char *shadow) {
    *address = shadow + device;
    return 0;
}

/* The memory of a managed variable starts as bytes of 1, unlike its shadow. */
void spy_managed(fatrt_vendor_handle handle, void **address, const char *name, const char *again,
                 int is_extern, size_t size) __asm__("__cudaRegisterManagedVar");

void spy_managed(fatrt_vendor_handle handle, void **address, const char *name, const char *again,
                 int is_extern, size_t size) {
    if ((*address = malloc(size)))
        memset(*address, 1, size);
    add(handle, *address, is_extern ? again : name);
}

char __cudaInitModule(fatrt_vendor_handle handle) {
    return *handle ? 1 : 0;
}

int cudaHostAlloc(void **address, size_t size) {
    *address = calloc(1, size);
    return 0;
}

int cudaMallocManaged(void **address, size_t size) {
    return cudaHostAlloc(address, size);
}

int cudaStreamBeginCapture(void) {
    return 0;
}

int cudaStreamEndCapture(void) {
    return 0;
}
