/* Loads a module into a backend. */
#include "lifecycle/api/context.h"
#include "lifecycle/core/resource.h"
#include "lifecycle/shutdown/process.h"
#include "registration/module_images.h"
#include "util/process/log.h"

#include <stdlib.h>

/* The module's loaded code that works in the call's context, or null. Call with the state lock. */
static struct resource *find_code(const struct call *call, const struct module *module) {
    for (struct resource *code = module->code; code; code = code->next_code) {
        const struct generation *home = code->generation;
        if (is_library(code)
                ? driver_of(home) == call->device->driver && home->restarts == tracker.restarts
                : home == call->generation)
            return code;
    }
    return NULL;
}

static const struct resource *module_code(const struct call *call, const struct module *module) {
    state_lock();
    const struct resource *code = find_code(call, module);
    state_unlock();
    return code;
}

/* Threads race to load a module, since a load may be inside dlopen. The loser unloads its copy. */
static fatrt_status publish(struct call *call, struct module *module, struct resource *code) {
    state_lock();
    bool won = !find_code(call, module);
    if (won) {
        code->next_code = module->code;
        module->code = code;
    }
    state_unlock();
    if (!won)
        return resource_release(module->name, code);
    log_print(FATRT_LOG_DEBUG, "load %s for %s", module->name, call->device->info.target);
    return FATRT_OK;
}

static bool is_superseded(const struct call *call, const struct resource *code) {
    const struct generation *home = code->generation;
    return is_library(code)
               ? driver_of(home) == call->device->driver && home->restarts != tracker.restarts
               : home->context == call->generation->context && generation_is_over(home);
}

/* Unlinks a copy of the code from before a reset or a restart. Null if there is none. */
static struct resource *take_superseded(const struct call *call, struct module *module) {
    state_lock();
    struct resource **link = &module->code;
    while (*link && !is_superseded(call, *link))
        link = &(*link)->next_code;
    struct resource *code = *link;
    if (code)
        *link = code->next_code;
    state_unlock();
    return code;
}

/* A module that outlives a reset keeps its variables' values. We load it again to reinitialize
 * them, so the old copy is unloaded. A copy that a shutdown had to leave waits for the next one. */
static void drop_superseded(const struct call *call, struct module *module) {
    for (struct resource *code; (code = take_superseded(call, module));) {
        bool lost = !is_library(code) && code->generation->lost;
        vendor_code result = lost && atomic_exchange(&code->held, false) && outlives_context(code)
                                 ? call->ops->code_unload(&code->code)
                                 : VENDOR_OK;
        tracker_drop(code, true);
        if (result)
            log_print(FATRT_LOG_WARN, "%s: cannot unload the copy from before a reset: %s (%d)",
                      module->name, call->ops->error_name(result), result);
    }
}

static fatrt_status load_code(struct call *call, struct module *module) {
    struct span image;
    TRY(images_choose(call, module, &image));
    drop_superseded(call, module);
    struct resource prototype = {.kind = RESOURCE_CODE, .code.device = call->device->ordinal};
    prototype.jit = calloc(1, sizeof *prototype.jit);
    if (!prototype.jit)
        return fail_no_memory(module->name);
    prototype.jit->options = module->jit;
    struct native_module *native = NULL;
    vendor_code code = call->ops->code_load(image, prototype.jit, &prototype.code);
    bool loaded = code == VENDOR_OK;
    if (loaded) /* the driver reports a bad image only once a context asks for the module */
        code = call->ops->code_module(&prototype.code, &native);
    if (!code && prototype.jit->report[0])
        log_print(FATRT_LOG_INFO, "%s: %s", module->name, prototype.jit->report);
    struct resource *recorded = code ? NULL : resource_record(call, &prototype, FATRT_OWN, NULL);
    if (recorded)
        return publish(call, module, recorded);
    if (loaded)
        call->ops->code_unload(&prototype.code);
    fatrt_status status = code ? images_explain(call, module, prototype.jit->errors, code)
                               : fail_no_memory(module->name);
    free(prototype.jit);
    return status;
}

static fatrt_status explain_adopted(const struct call *call, const struct module *module) {
    CALL_BEGIN_AS(home, module->name);
    if (driver_of(module->code->generation) == call->device->driver)
        TRY(call_check_context(&home, module->code->generation, ACTION_WORK));
    return fail(FATRT_ERROR_INVALID_ARGUMENT, module->name, "it belongs to another context.");
}

fatrt_status module_load(struct call *call, struct module *module, struct native_module **native) {
    if (module->compiled)
        return fail(FATRT_ERROR_UNSUPPORTED, call->subject,
                    "the program's own cudart or HIP runtime holds this module.\nUse its kernels "
                    "and variables through that runtime.");
    TRY(call_enter_relaxed(call));
    if (!module_code(call, module))
        TRY(module->origin == FATRT_MODULE_ADOPTED ? explain_adopted(call, module)
                                                   : load_code(call, module));
    const struct resource *code = module_code(call, module);
    if (!code) /* a shutdown gave up waiting for this call, and a restart followed */
        return fail(FATRT_ERROR_SHUT_DOWN, module->name, "fatrt shut down during the load.");
    vendor_code result = call->ops->code_module(&code->code, native);
    return result ? images_explain(call, module, code->jit ? code->jit->errors : "", result)
                  : assert_channel_arm(call, module, *native);
}

fatrt_status module_enter(struct call *call, fatrt_module handle, fatrt_context context,
                          struct module **module, struct native_module **native) {
    *module = module_pin(call, handle);
    if (!*module)
        return call_pin_error(call);
    TRY(context_use(call, context));
    return module_load(call, *module, native);
}

/* For a driver that cannot list a module's functions. */
static fatrt_status preload_by_name(struct call *call, const struct module *module,
                                    struct native_module *native) {
    struct manifest manifest;
    TRY(module_open_manifest(module, &manifest));
    struct native_kernel kernel = {.module = native};
    for (size_t i = 0; (kernel.name = manifest_kernel_name(&manifest, i)); i++) {
        vendor_code code = call->ops->kernel_find(&kernel);
        TRY(call_result(call, code == VENDOR_NOT_FOUND ? VENDOR_OK : code, "load a kernel"));
    }
    return FATRT_OK;
}

fatrt_status fatrt_module_preload(fatrt_module module, fatrt_context context) {
    CALL_BEGIN(call);
    struct module *found = NULL;
    struct native_module *native = NULL;
    TRY(module_enter(&call, module, context, &found, &native));
    vendor_code code =
        call.ops->module_preload ? call.ops->module_preload(native) : VENDOR_NOT_SUPPORTED;
    return code == VENDOR_NOT_SUPPORTED ? preload_by_name(&call, found, native)
                                        : call_result(&call, code, "load the kernels");
}

fatrt_status fatrt_module_native(fatrt_module module, fatrt_context context,
                                 fatrt_native_module_kind kind, void **native) {
    OUTPUT(native);
    CALL_BEGIN(call);
    struct module *found = NULL;
    struct native_module *in_context = NULL;
    TRY(module_check_native_kind(__func__, kind));
    TRY(module_enter(&call, module, context, &found, &in_context));
    const struct resource *code = module_code(&call, found);
    *native = kind == FATRT_NATIVE_MODULE ? (void *)in_context : code ? code->code.library : NULL;
    return *native ? FATRT_OK
                   : fail(FATRT_ERROR_UNSUPPORTED, found->name, "it has no native library.");
}
