/* Makes the hooks from the tables of calls. */
#include "tools/trace/intercept/wrappers.h"

#include "registration/hooks/hooks.h"
#include "tools/trace/intercept/hip_calls.h"
#include "tools/trace/intercept/resolver.h"
#include "tools/trace/intercept/route.h"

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

/* cudart asks this before each call, and refuses the call itself in a forked child. */
#define QUESTION_CALLS(X) X(QUESTION, cuCtxGetCurrent, 4000, (cuda_context *), .role = ROLE_ASK)

/* Each calls ROW(shape, symbol, version, types, request...), whatever that is at the time. */
#define PLAIN(...) ROW(STATUS, __VA_ARGS__)
#define TWIN(suffix, name, ...) PLAIN(name, __VA_ARGS__) PLAIN(name##suffix, __VA_ARGS__)
#define DRIVER_ROWS                                                                                \
    WATCHED_DRIVER_CALLS(PLAIN, TWIN)                                                              \
    WATCHED_EGL_CALLS(PLAIN) RESOLVER_CALLS(ROW) QUESTION_CALLS(ROW)
#define CUDART_ROWS                                                                                \
    WATCHED_CUDART_CALLS(PLAIN, TWIN) WATCHED_NVCC_CALLS(PLAIN, TWIN) REGISTRATION_CALLS(ROW, cuda)
#define HIP_ROWS WATCHED_HIP_CALLS(PLAIN, TWIN) REGISTRATION_CALLS(ROW, hip)

/* From (int, char), PARAMETERS makes `int a, char b` and ARGUMENTS `a, b`. */
#define TWELFTH(a, b, c, d, e, f, g, h, i, j, k, l, ...) l
#define EACH(M, ...)                                                                               \
    TWELFTH(__VA_ARGS__ __VA_OPT__(, ) EACH11, EACH10, EACH9, EACH8, EACH7, EACH6, EACH5, EACH4,   \
            EACH3, EACH2, EACH1, EACH0, )(M, (a, b, c, d, e, f, g, h, i, j, k), __VA_ARGS__)
#define FIRST(name, ...) name
#define REST(name, ...) (__VA_ARGS__)
#define EACH0(M, names, ...)
#define EACH1(M, names, type) M(type, FIRST names)
#define EACH2(M, names, type, ...) M(type, FIRST names), EACH1(M, REST names, __VA_ARGS__)
#define EACH3(M, names, type, ...) M(type, FIRST names), EACH2(M, REST names, __VA_ARGS__)
#define EACH4(M, names, type, ...) M(type, FIRST names), EACH3(M, REST names, __VA_ARGS__)
#define EACH5(M, names, type, ...) M(type, FIRST names), EACH4(M, REST names, __VA_ARGS__)
#define EACH6(M, names, type, ...) M(type, FIRST names), EACH5(M, REST names, __VA_ARGS__)
#define EACH7(M, names, type, ...) M(type, FIRST names), EACH6(M, REST names, __VA_ARGS__)
#define EACH8(M, names, type, ...) M(type, FIRST names), EACH7(M, REST names, __VA_ARGS__)
#define EACH9(M, names, type, ...) M(type, FIRST names), EACH8(M, REST names, __VA_ARGS__)
#define EACH10(M, names, type, ...) M(type, FIRST names), EACH9(M, REST names, __VA_ARGS__)
#define EACH11(M, names, type, ...) M(type, FIRST names), EACH10(M, REST names, __VA_ARGS__)
#define TYPED(type, name) type name
#define NAMED(type, name) name
#define VOID_IF_EMPTY(...) FIRST(__VA_OPT__(, ) void, )
#define PARAMETERS(...) VOID_IF_EMPTY(__VA_ARGS__) EACH(TYPED, __VA_ARGS__)
#define ARGUMENTS(...) EACH(NAMED, __VA_ARGS__)
#define MORE_PARAMETERS(...) __VA_OPT__(, ) EACH(TYPED, __VA_ARGS__)
#define MORE_ARGUMENTS(...) __VA_OPT__(, ) EACH(NAMED, __VA_ARGS__)

enum {
#define ROW(shape, name, ...) HOOK_##name,
    DRIVER_ROWS CUDART_ROWS HIP_ROWS HOOKS
#undef ROW
};
_Static_assert(HOOKS - MAX_HOOKS <= 0, "MOST_HOOKS is too small");

/* Field by field, or gcc builds the whole request to take it from. */
#define HANDLE_IN(about, i) ((struct handle){(about).uses[i].kind, (about).uses[i].address})

/* A shape has the result's type, whether to return it, and the body around the real call. Filling
 * in a request takes time, so those that are in the way of a launch put it off. */
#define TYPE_STATUS int
#define GIVE_STATUS return
#define BODY_STATUS(real, about)                                                                   \
    if ((about).role == ROLE_LAUNCH) {                                                             \
        if (traced_call_begin_launch(&call, HANDLE_IN(about, 0), HANDLE_IN(about, 1)))             \
            call.code = real;                                                                      \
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
    int code = call.route.function ? real : VENDOR_NOT_INITIALIZED;                                \
    if (code == VENDOR_OK && a && b)                                                               \
        resolver_substitute(&call, a, c, b);                                                       \
    return code

#define TYPE_QUESTION int
#define GIVE_QUESTION return
#define BODY_QUESTION(real, about)                                                                 \
    int code = call.route.function ? real : VENDOR_NOT_INITIALIZED;                                \
    if (code != VENDOR_NOT_INITIALIZED)                                                            \
        return code;                                                                               \
    call.request = about;                                                                          \
    traced_call_note_refusal(&call, code);                                                         \
    return code

#define ENTRY(shape, name, entry, slot, types)                                                     \
    TYPE_##shape entry(PARAMETERS types) {                                                         \
        GIVE_##shape watch_##name(slot, __builtin_return_address(0) MORE_ARGUMENTS types);         \
    }

#define ROW(shape, name, since, types, ...)                                                        \
    EXPORTED TYPE_##shape name(PARAMETERS types);                                                  \
    __attribute__((noinline)) static TYPE_##shape watch_##name(                                    \
        int slot, const void *caller MORE_PARAMETERS types) {                                      \
        struct traced_call call;                                                                   \
        route_call(&call, HOOK_##name, slot, caller);                                              \
        BODY_##shape(((__typeof__(&name))call.route.function)(ARGUMENTS types),                    \
                     ((struct request){__VA_ARGS__}));                                             \
    }                                                                                              \
    ENTRY(shape, name, name, LINKED, types)                                                        \
    static ENTRY(shape, name, first_##name, 0, types) static ENTRY(shape, name, second_##name, 1,  \
                                                                   types)
DRIVER_ROWS
CUDART_ROWS
HIP_ROWS
#undef ROW

#define ROW(shape, name, since, ...)                                                               \
    {{#name, LAYER, since}, {(void (*)(void))first_##name, (void (*)(void))second_##name}},
const struct entry_points hooks[] = {
#define LAYER LAYER_DRIVER
    DRIVER_ROWS
#undef LAYER
#define LAYER LAYER_CUDART
        CUDART_ROWS
#undef LAYER
#define LAYER LAYER_HIP
            HIP_ROWS};
const size_t hook_count = COUNT_OF(hooks);
