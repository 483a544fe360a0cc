/* Wraps the calls that start a context or load code. CUDA's launches are not among them. */
#include "tools/preload/entry_points.h"
#include "tools/preload/imports.h"
#include "tools/preload/next_symbol.h"
#include "tools/preload/resolver.h"
#include "tools/trace/intercept/requests.h"
#include "tools/warm/cuda_warm.h"
#include "tools/warm/hip_warm.h"
#include "tools/warm/summary.h"

#include <errno.h>
#include <unistd.h>

#define LIBRARY_OPTIONS int *, void **, unsigned, int *, void **, unsigned
#define STUB_LAUNCH const void *, struct dimensions, struct dimensions, void **, size_t, cuda_stream

/* X(symbol, version, (parameter types), before, after). `before` may answer in the call's place,
 * and `after` runs if the call has succeeded. The parameters are a, b, c and so on. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuGetProcAddress, 11030, (const char *, void **, int, uint64_t), , SUBSTITUTE)               \
    X(cuGetProcAddress_v2, 12000, (const char *, void **, int, uint64_t, int *), , SUBSTITUTE)     \
    X(cuDevicePrimaryCtxRetain, 7000, (cuda_context *, int), , cuda_warm_context(runtime, *a))     \
    X(cuCtxCreate_v2, 3020, (cuda_context *, unsigned, int), , cuda_warm_context(runtime, NULL))   \
    X(cuCtxCreate_v3, 11040, (cuda_context *, struct opaque *, int, unsigned, int), ,              \
      cuda_warm_context(runtime, NULL))                                                            \
    X(cuCtxCreate_v4, 12050, (cuda_context *, struct opaque *, unsigned, int), ,                   \
      cuda_warm_context(runtime, NULL))                                                            \
    X(cuCtxDestroy_v2, 4000, (cuda_context), cuda_forget_context(a), )                             \
    X(cuLibraryLoadData, 12000, (cuda_library *, const void *, LIBRARY_OPTIONS),                   \
      CLAIM(kind_of_library(e, f, g, h)),                                                          \
      cuda_note_load(runtime, *a, true, kind_of_library(e, f, g, h), b, NULL))                     \
    X(cuLibraryLoadFromFile, 12000, (cuda_library *, const char *, LIBRARY_OPTIONS), ,             \
      cuda_note_load(runtime, *a, true, LOAD_OTHER, NULL, b))                                      \
    X(cuLibraryUnload, 12000, (cuda_library), loads_remove(a), )                                   \
    X(cuLibraryGetKernel, 12000, (cuda_function *, cuda_library, const char *), ,                  \
      cuda_note_lookup(b, c))                                                                      \
    X(cuLibraryGetModule, 12000, (cuda_module *, cuda_library), , cuda_note_module_of(*a, b))      \
    X(cuModuleLoad, 2000, (cuda_module *, const char *), ,                                         \
      cuda_note_load(runtime, *a, false, LOAD_OTHER, NULL, b))                                     \
    X(cuModuleLoadData, 2000, (cuda_module *, const void *), CLAIM(LOAD_MODULE),                   \
      LOADED_MODULE(LOAD_MODULE))                                                                  \
    X(cuModuleLoadFatBinary, 2000, (cuda_module *, const void *), CLAIM(LOAD_MODULE),              \
      LOADED_MODULE(LOAD_MODULE))                                                                  \
    X(cuModuleLoadDataEx, 2010, (cuda_module *, const void *, unsigned, int *, void **),           \
      CLAIM(c ? LOAD_OTHER : LOAD_MODULE), LOADED_MODULE(c ? LOAD_OTHER : LOAD_MODULE))            \
    X(cuModuleUnload, 2000, (cuda_module), loads_remove(a), )                                      \
    X(cuModuleGetFunction, 2000, (cuda_function *, cuda_module, const char *), ,                   \
      cuda_note_lookup(b, c))

#define HIP_CALLS(X)                                                                               \
    X(hipInit, 0, (unsigned), , hip_warm_device(runtime))                                          \
    X(hipSetDevice, 0, (int), , hip_note_device(a); hip_warm_device(runtime))                      \
    X(hipMalloc, 0, (void **, size_t), hip_warm_device(runtime), )                                 \
    X(hipLaunchKernel, 0, (STUB_LAUNCH), LAUNCH, )                                                 \
    X(hipLaunchKernel_spt, 0, (STUB_LAUNCH), LAUNCH, )                                             \
    X(hipLaunchCooperativeKernel, 0,                                                               \
      (const void *, struct dimensions, struct dimensions, void **, unsigned, cuda_stream),        \
      LAUNCH, )                                                                                    \
    X(hipExtLaunchKernel, 0, (STUB_LAUNCH, cuda_event, cuda_event, int), LAUNCH, )

#define REGISTRATION_CALLS(X)                                                                      \
    X(__hipRegisterFatBinary, ) X(__hipRegisterFunction, ) X(__hipUnregisterFatBinary, )

#define SUBSTITUTE                                                                                 \
    if (a && b)                                                                                    \
    resolver_substitute(route, a, c, b, original_caller(caller))
#define CLAIM(kind)                                                                                \
    void *claimed = a ? cuda_claim(runtime, kind, b) : NULL;                                       \
    if (claimed)                                                                                   \
    return *a = claimed, VENDOR_OK
#define LOADED_MODULE(kind) cuda_note_load(runtime, *a, false, kind, b, NULL)
#define LAUNCH                                                                                     \
    hip_warm_device(runtime);                                                                      \
    hip_note_launch(a)

enum {
#define INDEX(name, ...) INDEX_##name,
    DRIVER_CALLS(INDEX) HIP_CALLS(INDEX) REGISTRATION_CALLS(INDEX)
};

/* Only a load with no option but the promise to preserve the image gives what ours gives. */
static enum load_kind kind_of_library(unsigned jit_count, const int *options, void *const *values,
                                      unsigned count) {
    if (jit_count || count > 1 ||
        (count && (!options || !values || options[0] != BINARY_IS_PRESERVED)))
        return LOAD_OTHER;
    return count && values[0] ? LOAD_LIBRARY : LOAD_LIBRARY_COPY;
}

static void report_undefined(const char *name, const struct loaded_object *importer,
                             bool is_fatal) {
    warm_warn("%s: undefined symbol: %s", importer->path, name);
    if (is_fatal)
        _exit(LOADER_FAILURE);
}

static struct route route_to(size_t index, int slot, const void *return_address) {
    struct loaded_object importer;
    const void *caller = original_caller(return_address);
    struct route route = route_find(index, slot, caller);
    if (UNLIKELY(!route.function)) {
        object_holding((uintptr_t)caller, &importer);
        report_undefined(subscriptions[index].function.name, &importer, true);
    }
    return route;
}

#define DEFINE(name, since, types, before, after)                                                  \
    WRAPPER(int, return, name, types) {                                                            \
        struct route route = route_to(INDEX_##name, slot, caller);                                 \
        __attribute__((unused)) const struct runtime *runtime = route.runtime;                     \
        before;                                                                                    \
        pass_on_caller(original_caller(caller));                                                   \
        int code = ((__typeof__(&name))route.function)(ARGUMENTS types);                           \
        int saved_errno = errno;                                                                   \
        if (code == VENDOR_OK) {                                                                   \
            after;                                                                                 \
        }                                                                                          \
        errno = saved_errno;                                                                       \
        return code;                                                                               \
    }
DRIVER_CALLS(DEFINE)
HIP_CALLS(DEFINE)

#define NEXT(name) ((__typeof__(&name))route_to(INDEX_##name, slot, caller).function)

WRAPPER(fatrt_vendor_handle, return, __hipRegisterFatBinary, (struct fatbin_wrapper *)) {
    struct route route = route_to(INDEX___hipRegisterFatBinary, slot, caller);
    fatrt_vendor_handle handle = ((register_binary_fn *)route.function)(a);
    if (handle)
        hip_note_binary(route.runtime, handle, a);
    return handle;
}

WRAPPER(void, , __hipRegisterFunction,
        (void **, const void *, char *, const char *, int, void *, void *, void *, void *, int *)) {
    NEXT(__hipRegisterFunction)(a, b, c, d, e, f, g, h, i, j);
    hip_note_function(a, b, d);
}

WRAPPER(void, , __hipUnregisterFatBinary, (void **)) {
    hip_forget_binary(a);
    NEXT(__hipUnregisterFatBinary)(a);
}

#define DRIVER_ROW(name, since, ...) SUBSCRIPTION(name, API_DRIVER, since),
#define HIP_ROW(name, ...) SUBSCRIPTION(name, API_HIP, 0),
const struct subscription subscriptions[] = {DRIVER_CALLS(DRIVER_ROW) HIP_CALLS(HIP_ROW)
                                                 REGISTRATION_CALLS(HIP_ROW)};
const size_t subscription_count = COUNT_OF(subscriptions);

void subscriber_note_arrivals(struct arrivals arrivals) {
    imports_patch(arrivals, &(struct import_handlers){.undefined = report_undefined});
    cuda_note_arrivals(arrivals);
}

int subscriber_dlclose(void *handle) {
    return libc_dlclose(handle);
}

void subscriber_note_dlclose(const void *caller) {
    (void)caller;
    cuda_note_dlclose();
}

void *subscriber_substitute_other(const char *name, int version, void *real, const void *caller) {
    (void)name;
    (void)version;
    (void)caller;
    return real;
}

void subscriber_note_missed(const char *calls) {
    warm_warn("not seen: %s", calls);
}
