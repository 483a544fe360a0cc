/* The rule about a driver that does not start. A program may go on without a GPU, so it is a note.
 */
#include "tools/trace/rules/failures/failures.h"

#include "tools/preload/mapping.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/state/context_table.h"
#include "util/process/start_failure.h"

#include <stdlib.h>

enum {
    UNKNOWN = 999
};

static bool is_address_sanitizer(const struct loaded_object *object, void *unused) {
    (void)unused;
    return object_function(object, "__asan_init");
}

static void describe_kernel_module(struct text *out) {
    struct kernel_module module = kernel_module_find(false);
    if (module.version[0])
        text_add(out, ", which has version %s", module.version);
}

static void explain_no_device(bool is_hip, struct finding_builder *builder) {
    for (const char *const *name = visibility_variables(is_hip); *name; name++) {
        const char *value = getenv(*name);
        if (value) {
            text_add(&builder->cause, "no GPU is visible, and %s is \"%s\"", *name, value);
            text_add(&builder->remedy, "unset it, or have it name a GPU that exists");
            return;
        }
    }
    if (device_files_explain(is_hip, &builder->cause, &builder->remedy) == DEVICE_FILES_USABLE)
        no_gpu_explain(is_hip, &builder->cause, &builder->remedy);
}

static void explain_old_driver(struct runtime *driver, struct finding_builder *builder) {
    text_add(&builder->cause, "%s",
             driver ? "the driver is older than this cudart needs"
                    : "no libcuda.so.1 could be loaded");
    text_add(&builder->remedy, "%s",
             driver ? "take that libcuda off the search path if it is not the system's; otherwise "
                      "update the driver, or use a build for its CUDA version"
                    : "install the NVIDIA driver, or start the container with the GPU, or add the "
                      "driver's directory to LD_LIBRARY_PATH");
}

static void explain(const struct traced_call *call, struct runtime *driver,
                    struct finding_builder *builder) {
    switch (call->code) {
    case VENDOR_STUB_LIBRARY:
        text_add(&builder->cause,
                 "the libcuda that was loaded is the toolkit's stub, which is only for linking");
        text_add(&builder->remedy, "take the stub's directory off the search path");
        return;
    case START_INSUFFICIENT_DRIVER:
        explain_old_driver(driver, builder);
        return;
    case VENDOR_NO_DEVICE:
        explain_no_device(call->callee->api == API_HIP, builder);
        return;
    case START_DRIVER_MISMATCH:
    case START_COMPAT_NOT_SUPPORTED:
        text_add(&builder->cause,
                 "the libcuda that was loaded does not go with this GPU or with the kernel module");
        describe_kernel_module(&builder->cause);
        text_add(&builder->remedy, "take a compatibility package or a copied libcuda off the "
                                   "search path; after an update of the driver, reboot");
        return;
    default:
        break;
    }
    if (call->code == VENDOR_OUT_OF_MEMORY && objects_any(is_address_sanitizer, NULL)) {
        text_add(&builder->cause,
                 "AddressSanitizer has reserved the addresses that the driver needs");
        text_add(&builder->remedy, "set ASAN_OPTIONS=protect_shadow_gap=0");
    } else {
        start_code_explain(call->code, &builder->cause, &builder->remedy);
    }
}

static bool means_no_start(const struct traced_call *call) {
    vendor_code code = call->code;
    if (code == VENDOR_STUB_LIBRARY || code == START_INSUFFICIENT_DRIVER ||
        code == VENDOR_NO_DEVICE ||
        (code >= START_SYSTEM_NOT_READY && code <= START_COMPAT_NOT_SUPPORTED))
        return true;
    bool starts = call->request.role == ROLE_START || call->callee->api == API_CUDART;
    return starts && !driver_of_call(call) &&
           (code == VENDOR_OUT_OF_MEMORY || code == VENDOR_NOT_INITIALIZED ||
            code == VENDOR_OPERATING_SYSTEM || code == UNKNOWN);
}

/* Every later call fails the same way, and is not reported. */
void rules_blame_start(struct traced_call *call) {
    static _Atomic vendor_code reported[BACKEND_SLOTS];
    if (!means_no_start(call)) {
        call->explained = reported[backend_of(call)] && !driver_of_call(call);
        return;
    }
    call->explained = true;
    if (atomic_exchange(&reported[backend_of(call)], call->code) == call->code)
        return;
    struct runtime *runtime = call->route.runtime;
    struct runtime *driver = runtime->api == API_CUDART ? runtime_newest(API_DRIVER) : runtime;
    struct finding_builder *builder = failure_open(RULE_START_FAILED, call, (uint64_t)call->code);
    if (!builder)
        return;
    text_add(&builder->message, ", so this process has no GPU");
    explain(call, driver, builder);
    describe_library(driver, &builder->cause);
    if (driver != runtime)
        describe_library(runtime, &builder->cause);
    failure_close(call, builder);
}
