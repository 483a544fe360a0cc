/* Checks a module's images, chooses one for a device, and explains why none loads. */
#include "registration/module_images.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/match/match.h"

enum {
    FIRST_HIP_THAT_DECOMPRESSES = 60300000
};

/* NVIDIA code of every form is kept as one container, like an embedded module's. */
fatrt_status images_keep(struct module *module, struct span image) {
    enum file_format format = format_of(image);
    fatrt_backend backend = format == FORMAT_HOST_ELF ? FATRT_BACKEND_HOST
                            : is_amd_format(format)   ? FATRT_BACKEND_HIP
                                                      : FATRT_BACKEND_CUDA;
    struct text why;
    uint16_t machine = 0;
    text_clear(&why);
    bool valid = backend == FATRT_BACKEND_HOST  ? elf_check_shared_object(image, &machine, &why)
                 : backend == FATRT_BACKEND_HIP ? images_check(image, true, &why)
                                                : container_add_file(&module->storage, image, &why);
    if (valid && backend != FATRT_BACKEND_CUDA)
        blob_append(&module->storage, image);
    if (module->storage.failed)
        return fail_no_memory(module->name);
    if (!valid)
        return fail(FATRT_ERROR_INVALID_IMAGE, module->name, "the image is unusable: %s.",
                    why.chars);
    module->images[backend] = blob_span(&module->storage);
    return FATRT_OK;
}

static fatrt_status no_image(const struct call *call, const struct module *module,
                             vendor_code code) {
    const struct device *device = call->device;
    struct span images = module->images[call->ops->id];
    struct text has;
    text_clear(&has);
    if (call->ops->id == FATRT_BACKEND_HOST) {
        text_add(&has, "it has only GPU code.\nAdd a shared object with host kernels, or run it "
                       "on a GPU (FATRT_LOG=info says why none was chosen).");
    } else if (images.size) {
        match_explain_none(images, &device->target, &has);
    } else {
        text_add(&has, "it has no %s code.\n",
                 device->target.vendor == VENDOR_AMD ? "AMD" : "NVIDIA");
        match_remedy(&device->target, &has);
    }
    return fail_with_code(FATRT_ERROR_NO_IMAGE, code, module->name,
                          "no image runs on device %d (%s, %s): %s", device->ordinal,
                          device->info.name, device->info.target, has.chars);
}

static fatrt_status fail_invalid_image(const struct module *module, const struct text *why) {
    return fail(FATRT_ERROR_INVALID_IMAGE, module->name, "its image is unusable: %s.", why->chars);
}

/* HIP 5 aborts on a bundle that has nothing for the device, so we pass only the matching code
 * object. A compressed bundle is passed whole, since we cannot read it. */
static fatrt_status choose_for_hip(const struct call *call, const struct module *module,
                                   struct span *chosen) {
    struct image_reader reader = images_read(*chosen);
    struct image image;
    struct text why;
    text_clear(&why);
    if (match_choose(*chosen, &call->device->target, &image)) {
        *chosen = image.payload;
        return code_object_check_linked(*chosen, &why) ? FATRT_OK
                                                       : fail_invalid_image(module, &why);
    }
    if (!images_next(&reader, &image, &why) || image.kind != IMAGE_COMPRESSED_BUNDLE)
        return no_image(call, module, VENDOR_OK);
    if (!bundle_is_unbounded(&image) &&
        call->device->info.driver_version >= FIRST_HIP_THAT_DECOMPRESSES)
        return FATRT_OK;
    return fail(FATRT_ERROR_UNSUPPORTED, module->name,
                "a compressed bundle loads at run time only if it has version 2 or later, and HIP "
                "is 6.3 or later.\nEmbed it, or build it without --offload-compress.");
}

/* `fatrt embed` or images_keep has checked the payloads. This checks only what it can without
 * paging in a large image. */
fatrt_status images_choose(const struct call *call, const struct module *module,
                           struct span *chosen) {
    struct span image = *chosen = module->images[call->ops->id];
    struct manifest manifest;
    struct text why;
    uint16_t machine = 0;
    text_clear(&why);
    TRY(module_open_manifest(module, &manifest));
    if (image.size == 0)
        return no_image(call, module, VENDOR_OK);
    bool host = call->ops->id == FATRT_BACKEND_HOST;
    if (host ? !elf_check_shared_object(image, &machine, &why) : !images_check(image, false, &why))
        return fail_invalid_image(module, &why);
    if (host && machine != host_machine_native()->elf_machine)
        return fail(FATRT_ERROR_NO_IMAGE, module->name,
                    "no image runs on this %s host: its host kernels are for %s.",
                    host_machine_native()->name, host_machine_find(machine)->name);
    return call->ops->id == FATRT_BACKEND_HIP ? choose_for_hip(call, module, chosen) : FATRT_OK;
}

bool images_params(const struct call *call, const struct module *module, const char *kernel,
                   struct blob *sizes) {
    struct manifest manifest;
    struct span stored;
    struct image image;
    module_open_manifest(module, &manifest); /* it was validated at load */
    if (manifest_params(&manifest, kernel, &stored)) {
        blob_append(sizes, stored);
        return true;
    }
    if (call->ops->id != FATRT_BACKEND_HIP ||
        !match_choose(module->images[FATRT_BACKEND_HIP], &call->device->target, &image))
        return false;
    struct kernel_reader reader = code_object_kernels(image.payload);
    for (struct span name; code_object_next_kernel(&reader, &name);)
        if (span_is(name, kernel))
            return code_object_params(&reader, sizes);
    return false;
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
        match_remedy(&call->device->target, &text);
    } else {
        text_add(&text, " does not compile for %s: %s (%d).", info->target,
                 call->ops->error_name(code), code);
    }
    return fail_with_code(FATRT_ERROR_JIT, code, module->name, "%s%s%s", text.chars,
                          log[0] ? "\n" : "", log);
}

fatrt_status images_explain(struct call *call, const struct module *module, const char *log,
                            vendor_code code) {
    static const vendor_code jit_codes[] = {VENDOR_INVALID_PTX, VENDOR_NO_JIT, VENDOR_PTX_TOO_NEW,
                                            VENDOR_JIT_DISABLED};
    struct span container = module->images[FATRT_BACKEND_CUDA];
    fatrt_status status = FATRT_OK;
    if (call_recheck_context(call, code, &status))
        return status;
    bool from_jit = false;
    for (size_t i = 0; i < COUNT_OF(jit_codes); i++)
        from_jit = from_jit || code == jit_codes[i];
    struct image chosen;
    if (call->ops->id == FATRT_BACKEND_CUDA && container.size &&
        (from_jit || code == VENDOR_NO_BINARY)) {
        if (!match_choose(container, &call->device->target, &chosen))
            return no_image(call, module, code);
        if (from_jit)
            return explain_jit(call, module, &chosen, log, code);
    }
    if (code == VENDOR_OPERATING_SYSTEM && log[0])
        return fail_with_code(FATRT_ERROR_IO, code, module->name, "cannot load its image: %s.",
                              log);
    if (code != VENDOR_INVALID_IMAGE && code != VENDOR_NO_BINARY)
        return call_failed(call, code, "load the module");
    return fail_with_code(
        code == VENDOR_NO_BINARY ? FATRT_ERROR_NO_IMAGE : FATRT_ERROR_INVALID_IMAGE, code,
        module->name, "its image does not load on %s: %s (%d).%s%s", call->device->info.target,
        call->ops->error_name(code), code, log[0] ? "\n" : "", log);
}
