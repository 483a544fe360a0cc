/* Makes a wrapper for each row of the tables of calls. */
#include "registration/hooks/hooks.h"
#include "tools/preload/entry_points.h"
#include "tools/preload/resolver.h"
#include "tools/trace/intercept/hip_calls.h"
#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/rules/failures/failures.h"

/* The calls whose result is no status. */
#define REGISTRATION_CALLS(X, vendor)                                                              \
    X(HANDLE, __##vendor##RegisterFatBinary, 0, (struct fatbin_wrapper *), .role = ROLE_REGISTER,  \
      .makes = KIND_BINARY, .image = a)                                                            \
    X(VOID, __##vendor##RegisterFunction, 0,                                                       \
      (void **, const void *, char *, const char *, int, void *, void *, void *, void *, int *),   \
      .role = ROLE_REGISTER, MAKES(STUB, &b), USES(AS(BINARY, a)), .name = d)                      \
    X(VOID, __##vendor##UnregisterFatBinary, 0, (void **), .role = ROLE_UNREGISTER,                \
      USES(AS(BINARY, a)))
#define RESOLVER_CALLS(X)                                                                          \
    X(RESOLVER, cuGetProcAddress, 11030, (const char *, void **, int, uint64_t), NOTHING)          \
    X(RESOLVER, cuGetProcAddress_v2, 12000, (const char *, void **, int, uint64_t, int *), NOTHING)

/* Each calls ROW(shape, symbol, version, types, request...), whatever that is at the time. */
#define PLAIN(...) ROW(STATUS, __VA_ARGS__)
#define TWIN(suffix, name, ...) PLAIN(name, __VA_ARGS__) PLAIN(name##suffix, __VA_ARGS__)
#define DRIVER_ROWS                                                                                \
    WATCHED_DRIVER_CALLS(PLAIN, TWIN)                                                              \
    WATCHED_EGL_CALLS(PLAIN) RESOLVER_CALLS(ROW)
#define CUDART_ROWS                                                                                \
    WATCHED_CUDART_CALLS(PLAIN, TWIN) WATCHED_NVCC_CALLS(PLAIN, TWIN) REGISTRATION_CALLS(ROW, cuda)
#define HIP_ROWS                                                                                   \
    WATCHED_HIP_CALLS(PLAIN, TWIN) WATCHED_NEWER_HIP_CALLS(PLAIN) REGISTRATION_CALLS(ROW, hip)

enum {
#define ROW(shape, name, ...) INDEX_##name,
    DRIVER_ROWS CUDART_ROWS HIP_ROWS ROW_COUNT
#undef ROW
};
_Static_assert(ROW_COUNT - MAX_SUBSCRIPTIONS <= 0, "MAX_SUBSCRIPTIONS is too small");

static inline void route_call(struct traced_call *call, size_t index, int slot,
                              const void *caller) {
    call->callee = &subscriptions[index].function;
    call->fetched = slot >= 0;
    call->caller = original_caller(caller);
    call->route = route_find(index, slot, call->caller);
}

/* Field by field, or gcc builds the whole request to take it from. */
#define HANDLE_IN(about, i) ((struct handle){(about).uses[i].kind, (about).uses[i].address})

/* A shape has the result's type, whether to return it, and the body around the real call. Filling
 * in a request takes time, so a launch puts it off. */
#define TYPE_STATUS int
#define GIVE_STATUS return
#define BODY_STATUS(real, about)                                                                   \
    if ((about).role == ROLE_LAUNCH) {                                                             \
        if (traced_call_begin_launch(&call, HANDLE_IN(about, 0), HANDLE_IN(about, 1)))             \
            call.code = real;                                                                      \
        if (traced_call_launch_is_over(&call))                                                     \
            return VENDOR_OK;                                                                      \
        call.request = about;                                                                      \
        return traced_call_end_launch(&call);                                                      \
    }                                                                                              \
    call.request = about;                                                                          \
    for (bool go = traced_call_begin(&call); go; go = traced_call_again(&call))                    \
        call.code = real;                                                                          \
    return traced_call_end(&call)

#define TYPE_VOID void
#define GIVE_VOID
#define BODY_VOID(real, about)                                                                     \
    call.request = about;                                                                          \
    for (bool go = traced_call_begin(&call); go; go = traced_call_again(&call))                    \
        real;                                                                                      \
    traced_call_end(&call)

#define TYPE_HANDLE fatrt_vendor_handle
#define GIVE_HANDLE return
#define BODY_HANDLE(real, about)                                                                   \
    fatrt_vendor_handle handle = NULL;                                                             \
    struct request request = about;                                                                \
    request.output = (void *)&handle;                                                              \
    BODY_VOID(handle = real, request);                                                             \
    return handle

#define TYPE_RESOLVER int
#define GIVE_RESOLVER return
#define BODY_RESOLVER(real, about)                                                                 \
    call.request = about;                                                                          \
    if (!call.route.function)                                                                      \
        rules_undefined_call(&call);                                                               \
    int code = real;                                                                               \
    if (code == VENDOR_OK && a && b) {                                                             \
        static_cudart_note_lookup(&call);                                                          \
        resolver_substitute(call.route, a, c, b, call.caller);                                     \
    }                                                                                              \
    return code

#define ROW(shape, name, since, types, ...)                                                        \
    WRAPPER(TYPE_##shape, GIVE_##shape, name, types) {                                             \
        struct traced_call call;                                                                   \
        call.frame = WRAPPER_FRAME;                                                                \
        route_call(&call, INDEX_##name, slot, caller);                                             \
        BODY_##shape(((__typeof__(&name))call.route.function)(ARGUMENTS types),                    \
                     ((struct request){__VA_ARGS__}));                                             \
    }
DRIVER_ROWS
CUDART_ROWS
HIP_ROWS
#undef ROW

#define ROW(shape, name, since, ...) SUBSCRIPTION(name, API, since),
const struct subscription subscriptions[] = {
#define API API_DRIVER
    DRIVER_ROWS
#undef API
#define API API_CUDART
        CUDART_ROWS
#undef API
#define API API_HIP
            HIP_ROWS};
const size_t subscription_count = COUNT_OF(subscriptions);
