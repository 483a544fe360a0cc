/* The vendor's library, real or fake, as a program that does not go through fatrt would use it. */
#include "tests/support/driver.h"

struct raw_driver raw;
struct raw_hip raw_hip;
struct fake_control *fake;

bool raw_open(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    struct raw_driver found;
    if (!library)
        return false;
    CUDA_ALL_CALLS(VENDOR_RESOLVE)
    raw = found;
    fake = dlsym(library, "fake_control");
    return true;
}

static int reset_device(int device) {
    int current = 0;
    int code = raw_hip.hipGetDevice(&current);
    if (code || (code = raw_hip.hipSetDevice(device)) || (code = raw_hip.hipDeviceReset()))
        return code;
    return raw_hip.hipSetDevice(current);
}

static cuda_context before_push;

static int push(cuda_context context) {
    int code = raw_hip.hipCtxGetCurrent(&before_push);
    return code ? code : raw_hip.hipCtxSetCurrent(context);
}

static int pop(cuda_context *popped) {
    int code = raw_hip.hipCtxGetCurrent(popped);
    return code ? code : raw_hip.hipCtxSetCurrent(before_push);
}

bool raw_open_hip(void) {
    void *library = dlopen("libamdhip64.so", RTLD_NOW);
    struct raw_hip found;
    if (!library)
        return false;
    HIP_REQUIRED_CALLS(VENDOR_RESOLVE)
    HIP_OPTIONAL_CALLS(VENDOR_RESOLVE)
    HIP_TEST_CALLS(VENDOR_RESOLVE)
    raw_hip = found;
    raw = (struct raw_driver){.cuInit = found.hipInit,
                              .cuDevicePrimaryCtxReset_v2 = reset_device,
                              .cuCtxPushCurrent_v2 = push,
                              .cuCtxPopCurrent_v2 = pop,
                              .cuCtxSetCurrent = found.hipCtxSetCurrent,
                              .cuCtxSynchronize = found.hipDeviceSynchronize,
                              .cuModuleLoadData = found.hipModuleLoadData,
                              .cuLaunchKernel = found.hipModuleLaunchKernel,
                              .cuMemGetInfo_v2 = found.hipMemGetInfo,
                              .cuThreadExchangeStreamCaptureMode =
                                  found.hipThreadExchangeStreamCaptureMode,
                              .cuStreamBeginCapture_v2 = found.hipStreamBeginCapture,
                              .cuStreamEndCapture = found.hipStreamEndCapture,
                              .cuGraphInstantiateWithFlags = found.hipGraphInstantiateWithFlags,
                              .cuGraphLaunch = found.hipGraphLaunch};
    fake = dlsym(library, "fake_control");
    return true;
}
