/* Watches the vendors' functions that the tables of calls do not have. */
#include "tools/trace/intercept/other_calls.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/output/summary.h"

bool other_call_api(const char *name, enum api *api) {
    static const char *const prefixes[API_COUNT] = {"cu", "cuda", "hip"};
    /* These return something else, or repeat an earlier call's error. */
    static const char *const exceptions[] = {
        "GetError",          "DrvGetError",       "GetLastError",   "ExtGetLastError",
        "PeekAtLastError",   "CreateChannelDesc", "ApiName",        "KernelNameRef",
        "GetStreamDeviceId", "GetCmdName",        "GetExportTable", "GetProcAddress"};
    for (enum api i = 0; i < API_COUNT; i++) {
        const char *rest = after_prefix(name, prefixes[i]);
        if (rest && rest[0] >= 'A' && rest[0] <= 'Z') {
            *api = i;
            return !span_starts_with_any(span_of_string(rest), exceptions, COUNT_OF(exceptions));
        }
    }
    return false;
}

/* More registers and words of the stack than any of those functions takes. What a call does not
 * use is copied and ignored. */
#define WORDS(type, n)                                                                             \
    type n##0, type n##1, type n##2, type n##3, type n##4, type n##5, type n##6, type n##7
#define ALL(word, real) WORDS(word, a), WORDS(word, b), WORDS(word, c), real x, real y

static uintptr_t wrap(ALL(uintptr_t, double)) {
    const struct redirect *redirect = current_redirect;
    struct traced_call call;
    call.callee = &redirect->callee;
    call.route = redirect->route;
    call.frame = WRAPPER_FRAME;
    call.fetched = redirect->fetched;
    call.caller = original_caller(__builtin_return_address(0));
    traced_call_begin_other(&call);
    uintptr_t result = ((__typeof__(&wrap))call.route.function)(ALL(, ));
    traced_call_end_other(&call, (vendor_code)result);
    return result;
}

any_function *const other_call_wrapper = (any_function *)wrap;

any_function *other_call_entry_point(const char *name, int version, any_function *real,
                                     bool fetched) {
    struct redirect redirect = {
        .wrapper = other_call_wrapper, .callee = {name, API_DRIVER, version}, .fetched = fetched};
    struct loaded_object library;
    if (!other_call_api(name, &redirect.callee.api) || !object_holding((uintptr_t)real, &library) ||
        !is_library_of(redirect.callee.api, &library))
        return real;
    redirect.route = (struct route){real, runtime_behind(redirect.callee.api, &library)};
    any_function *entry_point = redirect_entry_point(&redirect);
    if (!entry_point)
        summary_add_blind_spot(
            "the failures of most calls: the process may not map executable memory");
    return entry_point ? entry_point : real;
}

/* What a vendor's library looks up is its own affair, and a cudart's failures are seen where it
 * returns them. */
void *subscriber_substitute_other(const char *name, int version, void *real, const void *caller) {
    struct loaded_object file;
    struct loaded_object driver;
    if (strcmp(name, "cuDriverGetVersion") == 0 && object_holding((uintptr_t)real, &driver))
        runtime_version(runtime_behind(API_DRIVER, &driver));
    if (object_holding((uintptr_t)caller, &file) &&
        (is_vendor_file(file.path) ||
         (runtime_static_in(&file) && traced_call_is_inside(API_CUDART))))
        return real;
    return (void *)other_call_entry_point(name, version, (any_function *)real, true);
}
