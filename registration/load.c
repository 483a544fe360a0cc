/* Loads a module's image into a backend, and explains why when that fails. */
#include "fatbin/container.h"
#include "fatbin/elf_frame.h"
#include "fatbin/match.h"
#include "lifecycle/context.h"
#include "lifecycle/log.h"
#include "lifecycle/process.h"
#include "lifecycle/resource.h"
#include "registration/module.h"

#include <stdlib.h>

static fatrt_status no_image(const struct call *call, const struct module *module,
                             vendor_code code) {
    const struct device *device = call->device;
    struct span container = module->images[FATRT_BACKEND_CUDA];
    struct text has;
    text_clear(&has);
    if (call->ops->id == FATRT_BACKEND_HOST) {
        text_add(&has, "it has only GPU code.\nAdd a shared object with host kernels, or run it "
                       "on a GPU (FATRT_LOG=info says why none was chosen).");
    } else if (container.size) {
        match_explain_none(container, device->capability, &has);
    } else {
        text_add(&has, "it has no NVIDIA code.\n");
        match_remedy(device->capability, &has);
    }
    return fail_with_code(FATRT_ERROR_NO_IMAGE, code, module->name,
                          "no image runs on device %d (%s, %s): %s", device->ordinal,
                          device->info.name, device->info.target, has.chars);
}

/* `embed` and the run-time loader have read the payloads. This is what can be checked again without
 * paging in a large image. */
static fatrt_status check_image(const struct call *call, const struct module *module) {
    struct span image = module->images[call->ops->id];
    struct manifest manifest;
    struct text why;
    uint16_t machine = 0;
    text_clear(&why);
    TRY(module_open_manifest(module, &manifest));
    if (image.size == 0)
        return no_image(call, module, VENDOR_OK);
    bool host = call->ops->id == FATRT_BACKEND_HOST;
    if (host ? !elf_check_shared_object(image, &machine, &why)
             : !container_check(image, false, &why))
        return fail(FATRT_ERROR_INVALID_IMAGE, module->name, "its image is unusable: %s.",
                    why.chars);
    if (host && machine != host_machine_native()->elf_machine)
        return fail(FATRT_ERROR_NO_IMAGE, module->name,
                    "no image runs on this %s host: its host kernels are for %s.",
                    host_machine_native()->name, host_machine_find(machine)->name);
    return FATRT_OK;
}

static fatrt_status explain_jit(const struct call *call, const struct module *module,
                                const struct image *ptx, const char *log, vendor_code code) {
    const fatrt_device_info *info = &call->device->info;
    struct text text;
    text_clear(&text);
    image_name(ptx, &text);
    if (code == VENDOR_PTX_TOO_NEW) {
        text_add(&text,
                 " has version %u.%u, which is too new for the driver (CUDA %u.%u).\nUpdate the "
                 "driver, or build with an older toolkit, or do without the JIT: ",
                 ptx->version_major, ptx->version_minor, info->driver_version / 1000,
                 info->driver_version % 1000 / 10);
        match_remedy(call->device->capability, &text);
    } else {
        text_add(&text, " does not compile for %s: %s (%d).", info->target,
                 call->ops->error_name(code), code);
    }
    return fail_with_code(FATRT_ERROR_JIT, code, module->name, "%s%s%s", text.chars,
                          log[0] ? "\n" : "", log);
}

static fatrt_status explain(struct call *call, const struct module *module, const char *log,
                            vendor_code code) {
    static const vendor_code jit_codes[] = {VENDOR_INVALID_PTX, VENDOR_NO_JIT, VENDOR_PTX_TOO_NEW,
                                            VENDOR_JIT_DISABLED};
    struct span container = module->images[FATRT_BACKEND_CUDA];
    fatrt_status status = FATRT_OK;
    if (call_settled_by_evidence(call, code, &status))
        return status;
    bool from_jit = false;
    for (size_t i = 0; i < COUNT_OF(jit_codes); i++)
        from_jit = from_jit || code == jit_codes[i];
    struct image chosen;
    if (container.size && (from_jit || code == VENDOR_NO_BINARY)) {
        if (!match_choose(container, call->device->capability, &chosen))
            return no_image(call, module, code);
        if (from_jit)
            return explain_jit(call, module, &chosen, log, code);
    }
    if (code != VENDOR_INVALID_IMAGE && code != VENDOR_NO_BINARY)
        return call_failed(call, code, "load the module");
    return fail_with_code(
        code == VENDOR_NO_BINARY ? FATRT_ERROR_NO_IMAGE : FATRT_ERROR_INVALID_IMAGE, code,
        module->name, "its image does not load on %s: %s (%d).%s%s", call->device->info.target,
        call->ops->error_name(code), code, log[0] ? "\n" : "", log);
}

struct resource *module_code(const struct call *call, const struct module *module) {
    for (struct resource *code = module->code; code; code = code->next_code) {
        const struct generation *home = code->generation;
        if (is_library(code) ? driver_of(home) == call->device->driver && home->run == ledger.run
                             : home == call->generation)
            return code;
    }
    return NULL;
}

/* Threads race to load a module, since a load may be inside dlopen. The loser unloads its copy. */
static fatrt_status publish(struct call *call, struct module *module, struct resource *code) {
    books_lock();
    bool won = !module_code(call, module);
    if (won) {
        code->next_code = module->code;
        module->code = code;
    }
    books_unlock();
    if (!won)
        return resource_release(module->name, code);
    log_say(FATRT_LOG_DEBUG, "load %s for %s", module->name, call->device->info.target);
    return FATRT_OK;
}

static fatrt_status load_code(struct call *call, struct module *module) {
    TRY(check_image(call, module));
    struct resource model = {.kind = RESOURCE_CODE};
    model.jit = calloc(1, sizeof *model.jit);
    if (!model.jit)
        return fail_no_memory(module->name);
    model.jit->options = module->jit;
    struct native_module *native = NULL;
    vendor_code code = call->ops->code_load(module->images[call->ops->id], model.jit, &model.code);
    bool loaded = code == VENDOR_OK;
    if (loaded) /* the driver keeps its verdict on an image until a context asks for it */
        code = call->ops->code_module(&model.code, &native);
    if (!code && model.jit->report[0])
        log_say(FATRT_LOG_INFO, "%s: %s", module->name, model.jit->report);
    struct resource *booked = code ? NULL : resource_book(call, &model, FATRT_OWN, NULL);
    if (booked)
        return publish(call, module, booked);
    if (loaded)
        call->ops->code_unload(&model.code);
    fatrt_status status =
        code ? explain(call, module, model.jit->errors, code) : fail_no_memory(module->name);
    free(model.jit);
    return status;
}

static fatrt_status explain_adopted(const struct call *call, const struct module *module) {
    CALL_BEGIN_AS(home, module->name);
    if (driver_of(module->code->generation) == call->device->driver)
        TRY(call_admit(&home, module->code->generation, ACTION_WORK));
    return fail(FATRT_ERROR_INVALID_ARGUMENT, module->name, "it belongs to another context.");
}

fatrt_status module_load(struct call *call, struct module *module, struct native_module **native) {
    TRY(call_enter_relaxed(call));
    if (!module_code(call, module))
        TRY(module->origin == FATRT_MODULE_ADOPTED ? explain_adopted(call, module)
                                                   : load_code(call, module));
    const struct resource *code = module_code(call, module);
    if (!code) /* a shutdown gave up waiting for this call, and a restart followed */
        return fail(FATRT_ERROR_SHUT_DOWN, module->name, "fatrt shut down during the load.");
    vendor_code result = call->ops->code_module(&code->code, native);
    return result ? explain(call, module, code->jit ? code->jit->errors : "", result) : FATRT_OK;
}

fatrt_status module_enter(struct call *call, fatrt_module handle, fatrt_context context,
                          struct module **module, struct native_module **native) {
    *module = module_pin(call, handle);
    if (!*module)
        return call_refusal(call);
    TRY(context_admit(call, context));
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
    vendor_code code = call.ops->module_preload(native);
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
