/* Describes a module and lists its names, for the public calls and for the message of a failed
 * lookup. */
#include "lifecycle/core/sized.h"
#include "registration/kernel_names.h"

typedef const char *name_reader(const struct manifest *manifest, size_t index);
static name_reader *const name_readers[NAME_KINDS] = {manifest_kernel_name, manifest_variable_name};

/* Adds up to six of the names that contain `part`. */
static size_t list_names(const struct manifest *manifest, name_reader *name_at, const char *part,
                         struct text *out) {
    enum {
        MAX_LISTED = 6
    };
    size_t count = 0;
    const char *name = NULL;
    for (size_t i = 0; (name = name_at(manifest, i)); i++)
        if (strstr(name, part) && count++ < MAX_LISTED)
            text_add(out, "%s%s", count > 1 ? ", " : "It has ", name);
    if (count > MAX_LISTED)
        text_add(out, " and %zu more", count - MAX_LISTED);
    return count;
}

void module_report_missing(const struct call *call, const struct module *module, bool kernel,
                           const char *name) {
    name_reader *name_at = name_readers[kernel ? NAME_KERNEL : NAME_VARIABLE];
    struct manifest manifest;
    struct text hint;
    module_open_manifest(module, &manifest); /* it was validated at load */
    bool elsewhere = false;
    for (size_t i = 0; name_at(&manifest, i) && !elsewhere; i++)
        elsewhere = strcmp(name_at(&manifest, i), name) == 0;
    text_clear(&hint);
    if (kernel && !elsewhere)
        kernel_names_suggest(&manifest, name, &hint);
    name_reader *shown_at = kernel ? manifest_kernel_demangled : name_at;
    if (elsewhere)
        text_add(&hint, "Only other images of this module have it");
    else if (!list_names(&manifest, shown_at, name, &hint) &&
             !list_names(&manifest, shown_at, "", &hint))
        text_add(&hint, "A C++ name is mangled unless it is extern \"C\"");
    error_record(VENDOR_NOT_FOUND, module->name, "no %s \"%s\" is in the image for %s.\n%s.",
                 kernel ? "kernel" : "variable", name, call->device->info.target, hint.chars);
}

fatrt_status fatrt_module_describe(fatrt_module module, fatrt_module_info *info) {
    TRY(sized_clear(__func__, info));
    CALL_BEGIN(call);
    const struct module *found = module_pin(&call, module);
    if (!found)
        return call_pin_error(&call);
    struct manifest manifest;
    TRY(module_open_manifest(found, &manifest));
    fatrt_module_info ours = {.name = found->name,
                              .origin = found->origin,
                              .kernel_count = manifest.kernel_count,
                              .variable_count = manifest.variable_count};
    if (found->compiled) {
        ours.kernel_count = compiled_name_count(found->compiled, NAME_KERNEL);
        ours.variable_count = compiled_name_count(found->compiled, NAME_VARIABLE);
    }
    for (size_t i = 0; i < BACKEND_SLOTS; i++)
        ours.image_bytes += found->images[i].size;
    for (const struct resource *code = found->code; code; code = code->next_code)
        ours.is_loaded |= code->held || code->ownership == FATRT_BORROW;
    sized_write(info, &ours, sizeof ours);
    return FATRT_OK;
}

static fatrt_status get_name(const char *subject, fatrt_module handle, enum name_kind kind,
                             size_t index, const char **name) {
    CALL_BEGIN_AS(call, subject);
    const struct module *module = module_pin(&call, handle);
    if (!module)
        return call_pin_error(&call);
    struct manifest manifest;
    TRY(module_open_manifest(module, &manifest));
    *name = module->compiled ? compiled_name(module->compiled, kind, index)
                             : name_readers[kind](&manifest, index);
    return *name ? FATRT_OK
                 : fail(FATRT_ERROR_NOT_FOUND, module->name, "its table has no row %zu.", index);
}

fatrt_status fatrt_module_kernel_name(fatrt_module module, size_t index, const char **name) {
    OUTPUT(name);
    return get_name(__func__, module, NAME_KERNEL, index, name);
}

fatrt_status fatrt_module_variable_name(fatrt_module module, size_t index, const char **name) {
    OUTPUT(name);
    return get_name(__func__, module, NAME_VARIABLE, index, name);
}
