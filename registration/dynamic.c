/* The public calls that load, adopt and unload modules at run time. */
#include "lifecycle/api/context.h"
#include "lifecycle/core/resource.h"
#include "lifecycle/core/sized.h"
#include "registration/module_images.h"
#include "util/process/log.h"

#include <errno.h>

#define MAX_FILE_SIZE (UINT64_C(4) << 30)

fatrt_status module_read_options(const char *subject, const fatrt_load_options *given,
                                 fatrt_load_options *options) {
    const uint32_t known = FATRT_JIT_DEBUG_INFO | FATRT_JIT_LINE_INFO | FATRT_JIT_VERBOSE;
    TRY(sized_read(subject, given, options, sizeof *options));
    if ((options->jit_flags & ~known) || options->reserved)
        return fail(FATRT_ERROR_UNSUPPORTED, subject, "the options set an unknown flag or field.");
    if ((unsigned)options->optimization > FATRT_OPTIMIZE_4)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "%d is not a FATRT_OPTIMIZE_* level.",
                    (int)options->optimization);
    return FATRT_OK;
}

/* Logs first: once it is in the registry, another thread could list it and unload it. */
static fatrt_status publish(const struct call *call, struct module *module, fatrt_module *handle) {
    log_print(FATRT_LOG_DEBUG, "register %s", module->name);
    *handle = registry_add(module);
    if (handle->id)
        return FATRT_OK;
    log_print(FATRT_LOG_DEBUG, "unregister %s", module->name);
    return fail_no_memory(call->subject);
}

static fatrt_status load(const char *subject, fatrt_context context, struct span image,
                         const fatrt_load_options *options, fatrt_module *handle) {
    CALL_BEGIN_AS(call, subject);
    TRY(context_use(&call, context));
    struct module *module = module_new(FATRT_MODULE_LOADED, options->name);
    if (!module)
        return fail_no_memory(subject);
    module->jit =
        (struct jit_options){options->optimization, options->max_registers, options->jit_flags};
    call.subject = options->name;
    struct native_module *native = NULL;
    fatrt_status status = images_keep(module, image);
    if (status == FATRT_OK)
        status = module_load(&call, module, &native);
    if (status == FATRT_OK)
        status = publish(&call, module, handle);
    if (status != FATRT_OK)
        module_delete(module);
    return status;
}

fatrt_status fatrt_module_load(fatrt_context context, const void *image, size_t size,
                               const fatrt_load_options *options, fatrt_module *module) {
    OUTPUT(module);
    REQUIRE(image);
    fatrt_load_options ours;
    TRY(module_read_options(__func__, options, &ours));
    ours.name = ours.name ? ours.name : "module";
    return load(__func__, context, (struct span){image, size}, &ours, module);
}

fatrt_status fatrt_module_load_file(fatrt_context context, const char *path,
                                    const fatrt_load_options *options, fatrt_module *module) {
    OUTPUT(module);
    REQUIRE(path);
    fatrt_load_options ours;
    TRY(module_read_options(__func__, options, &ours));
    ours.name = ours.name ? ours.name : path;
    struct blob file = {0};
    char buffer[128];
    int error = blob_read_file(&file, path, MAX_FILE_SIZE);
    fatrt_status status = error ? fail(error == ENOMEM ? FATRT_ERROR_OUT_OF_MEMORY : FATRT_ERROR_IO,
                                       path, "cannot read it: %s.",
                                       error == EFBIG ? "it is over the limit of 4 GiB"
                                                      : strerror_r(error, buffer, sizeof buffer))
                                : load(__func__, context, blob_span(&file), &ours, module);
    blob_free(&file);
    return status;
}

fatrt_status module_check_native_kind(const char *subject, fatrt_native_module_kind kind) {
    if (kind == FATRT_NATIVE_MODULE || kind == FATRT_NATIVE_LIBRARY)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                "%d is neither FATRT_NATIVE_MODULE nor FATRT_NATIVE_LIBRARY.", (int)kind);
}

fatrt_status fatrt_module_adopt(fatrt_context context, void *native, fatrt_native_module_kind kind,
                                fatrt_ownership ownership, fatrt_module *module) {
    OUTPUT(module);
    REQUIRE(native);
    CALL_BEGIN(call);
    TRY(module_check_native_kind(__func__, kind));
    TRY(resource_check_ownership(&call, ownership));
    TRY(context_use(&call, context));
    struct resource prototype = {.kind = RESOURCE_CODE};
    prototype.code = kind == FATRT_NATIVE_LIBRARY ? (struct native_code){.library = native}
                                                  : (struct native_code){.module = native};
    prototype.code.device = call.device->ordinal;
    if (prototype.code.library && call.ops->id == FATRT_BACKEND_HIP)
        return fail(FATRT_ERROR_UNSUPPORTED, __func__, "on HIP, adopt a FATRT_NATIVE_MODULE.");
    struct module *adopted = module_new(FATRT_MODULE_ADOPTED, "adopted module");
    if (!adopted)
        return fail_no_memory(__func__);
    struct resource *code = adopted->code = resource_record(&call, &prototype, ownership, NULL);
    fatrt_status status = code ? publish(&call, adopted, module) : fail_no_memory(__func__);
    if (status == FATRT_OK)
        return FATRT_OK;
    if (code)
        code->held = false; /* the caller keeps ownership */
    module_delete(adopted);
    return status;
}

static fatrt_status check_unloadable(fatrt_module handle) {
    CALL_BEGIN_AS(call, "fatrt_module_unload");
    const struct module *module = module_pin(&call, handle);
    if (!module)
        return call_pin_error(&call);
    if (module->origin == FATRT_MODULE_LOADED || module->origin == FATRT_MODULE_ADOPTED)
        return FATRT_OK;
    return fail(
        FATRT_ERROR_INVALID_ARGUMENT, module->name,
        "it goes with the program or plugin that holds it, and was not loaded at run time.");
}

fatrt_status fatrt_module_unload(fatrt_module module) {
    CALL_BEGIN(call);
    if (module.id == 0)
        return FATRT_OK;
    TRY(check_unloadable(module));
    TRY(module_check_idle(&call, module));
    return module_retire(__func__, module);
}
