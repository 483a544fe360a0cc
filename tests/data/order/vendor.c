/* A vendor runtime that prints what reaches it, and aborts on a wrong argument. */
#include "vendor.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static void *handles[8];
static size_t count;

static void say(const char *what) {
    printf("%s ", what);
    fflush(stdout);
}

fatrt_vendor_handle VENDOR(RegisterFatBinary)(struct fatbin_wrapper *wrapper) {
    assert(wrapper->magic == WRAPPER_MAGIC);
    say("registered");
    handles[count] = wrapper;
    return &handles[count++];
}

void VENDOR(UnregisterFatBinary)(fatrt_vendor_handle handle) {
    say(*handle ? "unregistered" : "again");
    *handle = NULL;
}

void VENDOR(RegisterFunction)(fatrt_vendor_handle handle, const void *stub, char *device_name,
                              const char *name, int thread_limit, void *thread, void *block,
                              void *block_size, void *grid_size, int *warp_size) {
    assert(*handle && stub && !device_name && name && thread_limit == -1);
    assert(!thread && !block && !block_size && !grid_size && !warp_size);
}

void VENDOR(RegisterVar)(fatrt_vendor_handle handle, void *shadow, char *device_name,
                         const char *name, int is_extern, size_t size, int is_constant,
                         int is_global) {
    assert(*handle && shadow && !device_name && strcmp(name, "plain") == 0);
    assert(!is_extern && size == 4 && is_constant && !is_global);
}

#ifdef HIP
void VENDOR(RegisterManagedVar)(fatrt_vendor_handle handle, void **pointer, void *initial_value,
                                const char *name, size_t size, unsigned alignment) {
    assert(*handle && pointer && !initial_value && strcmp(name, "managed") == 0);
    assert(size == 8 && alignment == 16);
}

int hipGetDeviceCount(int *devices) {
#else
void VENDOR(RegisterManagedVar)(fatrt_vendor_handle handle, void *shadow, char *device_name,
                                const char *name, int is_extern, size_t size, int is_constant,
                                int is_global) {
    assert(*handle && shadow && !device_name && strcmp(name, "managed") == 0);
    assert(!is_extern && size == 8 && !is_constant && !is_global);
}

int cudaGetDeviceCount(int *devices) {
#endif
    say("started");
    *devices = 0;
    return 100;
}
