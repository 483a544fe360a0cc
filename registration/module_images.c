/* Checks a module's images, chooses one for a device, and explains why none loads. */
#include "registration/module_images.h"

#include "backend/cuda/link/link.h"
#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/match/hip_support.h"
#include "fatbin/match/match.h"
#include "registration/symbol_name.h"

static void keep_amd_code(struct span code, struct blob *storage) {
    struct image_reader reader = images_read(code);
    struct image first;
    struct text ignored;
    text_clear(&ignored);
    if (images_next(&reader, &first, &ignored) && bundle_append_as_version_2(&first, storage))
        code = span_from(code, first.entry.size);
    blob_append(storage, code);
}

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
    if (valid && backend == FATRT_BACKEND_HIP)
        keep_amd_code(image, &module->storage);
    if (valid && backend == FATRT_BACKEND_HOST)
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

/* Returns FATRT_OK unless this version of HIP is known not to load the image. */
static fatrt_status check_hip_support(const struct call *call, const struct module *module,
                                      const struct image *image, vendor_code code) {
    struct text cause;
    struct text remedy;
    text_clear(&cause);
    text_clear(&remedy);
    if (!hip_cannot_load(call->device->info.driver_version, image, &cause, &remedy))
        return FATRT_OK;
    return fail_with_code(FATRT_ERROR_UNSUPPORTED, code, module->name, "%s.\n%s%s", cause.chars,
                          remedy.chars,
                          image->kind == IMAGE_COMPRESSED_BUNDLE
                              ? " Or decompress it with `fatrt pack --compress none`, or embed it."
                              : "");
}

/* From the start of the bundle that holds the entry. */
static struct span bundle_holding(struct span bundles, const struct image *entry) {
    struct bundle_reader reader = bundle_read(bundles);
    struct text ignored;
    text_clear(&ignored);
    for (struct image image;
         bundle_next(&reader, &image, &ignored) && image.payload.data != entry->payload.data;) {
    }
    return span_from(bundles, reader.start);
}

/* HIP 5 aborts on a bundle that has nothing for the device, so we pass only the matching code
 * object. HIP takes SPIR-V only in a bundle, and a compressed bundle is passed whole since we
 * cannot read it. An older HIP may crash on either, while it merely refuses a code object that is
 * too new. */
static fatrt_status choose_for_hip(const struct call *call, const struct module *module,
                                   struct span *chosen) {
    struct image image;
    struct text why;
    text_clear(&why);
    if (!match_choose_for_hip(*chosen, &call->device->target, &image))
        return no_image(call, module, VENDOR_OK);
    if (image.kind == IMAGE_CODE_OBJECT) {
        *chosen = image.payload;
        return code_object_check_linked(*chosen, &why) ? FATRT_OK
                                                       : fail_invalid_image(module, &why);
    }
    *chosen = bundle_holding(*chosen, &image);
    return check_hip_support(call, module, &image, VENDOR_OK);
}

/* Returns FATRT_OK unless the image is known to need symbols of another. */
static fatrt_status check_linked(const struct module *module, const struct image *image,
                                 vendor_code code) {
    struct text name;
    struct text why;
    text_clear(&name);
    text_clear(&why);
    text_add(&name, "its ");
    image_name(image, &name);
    struct link_input input = {.name = name.chars, .image = *image};
    bool is_read = link_symbols_read(image, &input.symbols);
    bool is_whole = is_read && link_check_alone(&input, symbol_name_add, &why);
    link_symbols_free(&input.symbols);
    if (!is_read)
        return fail_no_memory(module->name);
    return is_whole ? FATRT_OK
                    : fail_with_code(FATRT_ERROR_JIT, code, module->name,
                                     "it needs a device link, with fatrt_module_link or `fatrt "
                                     "embed`.%s",
                                     why.chars);
}

/* The driver would not say what a cubin lacks. PTX is read only once the JIT has refused it. */
static fatrt_status check_for_cuda(const struct call *call, const struct module *module) {
    struct image image;
    return module->origin == FATRT_MODULE_LOADED &&
                   match_choose(module->images[FATRT_BACKEND_CUDA], &call->device->target,
                                &image) &&
                   image.kind == IMAGE_CUBIN
               ? check_linked(module, &image, VENDOR_OK)
               : FATRT_OK;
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
    if (call->ops->id == FATRT_BACKEND_CUDA)
        return check_for_cuda(call, module);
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
        !match_choose(module->images[FATRT_BACKEND_HIP], &call->device->target, &image) ||
        image.kind != IMAGE_CODE_OBJECT)
        return false;
    struct kernel_reader reader = code_object_kernels(image.payload);
    for (struct span name; code_object_next_kernel(&reader, &name);)
        if (span_is(name, kernel))
            return code_object_params(&reader, sizes, NULL);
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

/* A driver passes over an entry of a kind that it does not know. Returns FATRT_OK if this one is
 * new enough for the image. */
static fatrt_status explain_old_driver(const struct call *call, const struct module *module,
                                       const struct image *image, vendor_code code) {
    uint32_t driver = call->device->info.driver_version;
    bool is_tile_ir = image->kind == IMAGE_TILEIR;
    uint32_t needed = is_tile_ir ? 1000U * image->version_major + 10U * image->version_minor
                      : image->is_concatenated ? FIRST_CUDA_WITH_CONCATENATION
                                               : 0;
    struct text text;
    text_clear(&text);
    if (driver >= needed)
        return FATRT_OK;
    image_name(image, &text);
    text_add(&text, " %s CUDA %u.%u, and the driver is for CUDA %u.%u.\nUpdate the driver, or ",
             is_tile_ir ? "is from" : "is in a concatenated entry, which came with", needed / 1000,
             needed % 1000 / 10, driver / 1000, driver % 1000 / 10);
    if (is_tile_ir) {
        text_add(&text, "do without the JIT: ");
        match_remedy(&call->device->target, &text);
    } else {
        text_add(&text, "build without --concat, or pass the fatbin through `fatrt pack`.");
    }
    return fail_with_code(FATRT_ERROR_UNSUPPORTED, code, module->name, "its %s", text.chars);
}

/* Returns FATRT_OK if the image does not explain the failure. HIP 7 has one code for a bundle that
 * lacks the device's image, one that is damaged, and SPIR-V that does not compile. */
static fatrt_status explain_for_hip(const struct call *call, const struct module *module,
                                    vendor_code code) {
    const struct device *device = call->device;
    struct image image;
    struct text remedy;
    text_clear(&remedy);
    if (code == VENDOR_OUT_OF_MEMORY ||
        !match_choose_for_hip(module->images[FATRT_BACKEND_HIP], &device->target, &image))
        return FATRT_OK;
    TRY(check_hip_support(call, module, &image, code));
    if (image.kind == IMAGE_CODE_OBJECT ||
        (code != VENDOR_NO_BINARY && code != VENDOR_INVALID_IMAGE))
        return FATRT_OK;
    match_remedy(&device->target, &remedy);
    if (image.kind == IMAGE_SPIRV)
        return fail_with_code(FATRT_ERROR_JIT, code, module->name,
                              "its SPIR-V does not compile for %s: %s (%d).\n%s",
                              device->info.target, call->ops->error_name(code), code, remedy.chars);
    return fail_with_code(FATRT_ERROR_NO_IMAGE, code, module->name,
                          "HIP finds no image in its compressed bundle that runs on device %d (%s, "
                          "%s).\n%s `fatrt list` shows what it has, or that it is damaged.",
                          device->ordinal, device->info.name, device->info.target, remedy.chars);
}

fatrt_status images_explain(struct call *call, const struct module *module, const char *log,
                            vendor_code code) {
    static const vendor_code jit_codes[] = {VENDOR_INVALID_PTX, VENDOR_NO_JIT, VENDOR_PTX_TOO_NEW,
                                            VENDOR_JIT_DISABLED};
    struct span container = module->images[FATRT_BACKEND_CUDA];
    fatrt_status status = FATRT_OK;
    if (call_recheck_context(call, code, &status))
        return status;
    if (call->ops->id == FATRT_BACKEND_HIP)
        TRY(explain_for_hip(call, module, code));
    bool from_jit = false;
    for (size_t i = 0; i < COUNT_OF(jit_codes); i++)
        from_jit = from_jit || code == jit_codes[i];
    struct image chosen;
    if (call->ops->id == FATRT_BACKEND_CUDA && container.size &&
        (from_jit || code == VENDOR_NO_BINARY || code == VENDOR_INVALID_IMAGE)) {
        bool has_image = match_choose(container, &call->device->target, &chosen);
        if (!has_image && code != VENDOR_INVALID_IMAGE)
            return no_image(call, module, code);
        if (has_image)
            TRY(explain_old_driver(call, module, &chosen, code));
        if (has_image && code == VENDOR_INVALID_PTX)
            TRY(check_linked(module, &chosen, code));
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
