/* The fake HIP's side of what a compiler emits. The first kernel that is registered for a stub is
 * the one that is launched. */
#define HIP
#include "tests/fake/fake.h"

#include "tests/support/hip_api.h"

#pragma GCC visibility push(default)
#include "tests/data/order/vendor.h"
HIP_REQUIRED_CALLS(DECLARE_FUNCTION)
HIP_TEST_CALLS(DECLARE_FUNCTION)
int hipLaunchKernel(const void *stub, struct dimensions grid, struct dimensions block, void **args,
                    size_t shared_bytes, cuda_stream stream);
#pragma GCC visibility pop

static void *binaries[8];
static size_t binary_count, kernel_count;
static struct {
    fatrt_vendor_handle binary;
    const void *stub;
    const char *name;
} kernels[8];

fatrt_vendor_handle __hipRegisterFatBinary(struct fatbin_wrapper *wrapper) {
    binaries[binary_count] = wrapper;
    return &binaries[binary_count++];
}

void __hipUnregisterFatBinary(fatrt_vendor_handle handle) {
    if (!*handle)
        fake_crash("a binary was unregistered twice");
    *handle = NULL;
}

void __hipRegisterFunction(fatrt_vendor_handle handle, const void *stub, char *device_name,
                           const char *name, int thread_limit, void *thread, void *block,
                           void *block_size, void *grid_size, int *warp_size) {
    if (!device_name || thread_limit != -1 || thread || block || block_size || grid_size ||
        warp_size)
        fake_crash("a kernel was registered with other arguments than a compiler's");
    kernels[kernel_count].binary = handle;
    kernels[kernel_count].stub = stub;
    kernels[kernel_count++].name = name;
}

int hipLaunchKernel(const void *stub, struct dimensions grid, struct dimensions block, void **args,
                    size_t shared_bytes, cuda_stream stream) {
    cuda_module module = NULL;
    cuda_function function = NULL;
    size_t i = 0;
    while (i < kernel_count && kernels[i].stub != stub)
        i++;
    const struct fatbin_wrapper *wrapper = i < kernel_count ? *kernels[i].binary : NULL;
    if (!wrapper || hipInit(0) || hipModuleLoadData(&module, wrapper->image) ||
        hipModuleGetFunction(&function, module, kernels[i].name))
        return 98;
    return hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                 (unsigned)shared_bytes, stream, args, NULL);
}
