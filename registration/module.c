/* A module's record: making it, describing it, and ending it. */
#include "registration/module.h"

#include "lifecycle/callback.h"
#include "lifecycle/log.h"
#include "lifecycle/process.h"
#include "lifecycle/resource.h"

#include <search.h>
#include <stdlib.h>

struct module *module_new(fatrt_module_origin origin, const char *name) {
    size_t size = strlen(name) + 1;
    struct module *module = calloc(1, sizeof *module + size);
    if (!module)
        return NULL;
    module->origin = origin;
    module->name = memcpy(module + 1, name, size);
    return module;
}

struct module *module_pin(struct call *call, fatrt_module handle) {
    struct module *module = call_pin(call, HANDLE_MODULE, handle.id);
    if (module)
        call->subject = module->name;
    return module;
}

static int compare_keys(const void *left_key, const void *right_key) {
    const struct symbol_key *left = left_key;
    const struct symbol_key *right = right_key;
    if (left->generation != right->generation)
        return (uintptr_t)left->generation < (uintptr_t)right->generation ? -1 : 1;
    return strcmp(left->name, right->name);
}

struct symbol_key *symbol_lookup(void *const *tree, const struct symbol_key *key) {
    struct symbol_key *const *found = tfind(key, tree, compare_keys);
    return found ? *found : NULL;
}

struct symbol_key *symbol_publish(void **tree, struct symbol_key *key, enum handle_kind kind,
                                  void *object) {
    struct symbol_key *const *found = tsearch(key, tree, compare_keys);
    if (!found || *found != key)
        return found ? *found : NULL;
    key->id = handle_open(kind, object);
    if (key->id == 0)
        tdelete(key, tree, compare_keys);
    return key->id ? key : NULL;
}

/* Stops with false at a symbol that another thread is still using at exit. */
static bool delete_symbols(void **tree, void (*release)(void *)) {
    while (*tree) {
        struct symbol_key *key = *(struct symbol_key **)*tree; /* a node starts with its key */
        books_lock();
        handle_close(key->id);
        books_unlock();
        if (!threads_wait_for(key->id))
            return false;
        tdelete(key, tree, compare_keys);
        release(key);
    }
    return true;
}

fatrt_status module_delete(struct module *module) {
    if (!delete_symbols(&module->kernels, kernel_free) || !delete_symbols(&module->variables, free))
        return FATRT_OK;
    /* Unloading waits for running kernels without a limit. At exit the tracker does it instead. */
    bool leave = module->origin == FATRT_MODULE_EMBEDDED && process_is_exiting();
    fatrt_status status = FATRT_OK;
    for (struct resource *next = module->code; next;) {
        struct resource *code = next;
        next = code->next_code;
        fatrt_status released = FATRT_OK;
        if (leave)
            ledger_drop(code, true);
        else
            released = resource_release(module->name, code);
        status = status ? status : released;
    }
    compiled_free(module->compiled);
    blob_free(&module->storage);
    free(module);
    return status;
}

fatrt_status module_retire(const char *subject, fatrt_module handle, bool unlink) {
    callbacks_run_hooks(handle);
    books_lock();
    struct module *module = handle_find(HANDLE_MODULE, handle.id);
    if (module)
        handle_close(handle.id);
    if (module && unlink)
        list_unlink(&module->entry.link);
    books_unlock();
    if (!module)
        return handle_refuse(subject, HANDLE_MODULE, handle.id);
    log_say(FATRT_LOG_DEBUG, "unregister %s", module->name);
    bool unused = threads_wait_for(handle.id);
    callbacks_remove_owned(handle);
    return unused ? module_delete(module) : FATRT_OK;
}

fatrt_status module_open_manifest(const struct module *module, struct manifest *manifest) {
    struct text why;
    text_clear(&why);
    if (manifest_open(module->manifest, manifest, &why))
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_IMAGE, module->name, "%s.\nEmbed it again with this fatrt.",
                why.chars);
}

typedef const char *name_reader(const struct manifest *manifest, size_t index);
static name_reader *const name_readers[NAME_KINDS] = {manifest_kernel_name, manifest_variable_name};

/* Adds up to six of the names that contain `part`. */
static size_t list_names(const struct manifest *manifest, name_reader *name_at, const char *part,
                         struct text *out) {
    enum {
        MOST_LISTED = 6
    };
    size_t count = 0;
    const char *name = NULL;
    for (size_t i = 0; (name = name_at(manifest, i)); i++)
        if (strstr(name, part) && count++ < MOST_LISTED)
            text_add(out, "%s%s", count > 1 ? ", " : "", name);
    if (count > MOST_LISTED)
        text_add(out, " and %zu more", count - MOST_LISTED);
    return count;
}

void module_say_missing(const struct call *call, const struct module *module, bool kernel,
                        const char *name) {
    name_reader *name_at = name_readers[kernel ? NAME_KERNEL : NAME_VARIABLE];
    struct manifest manifest;
    struct text hint;
    module_open_manifest(module, &manifest); /* the load has checked it */
    bool elsewhere = false;
    for (size_t i = 0; name_at(&manifest, i) && !elsewhere; i++)
        elsewhere = strcmp(name_at(&manifest, i), name) == 0;
    text_clear(&hint);
    const char *lead = "A C++ name is mangled unless it is extern \"C\"";
    if (elsewhere)
        lead = "Only other images of this module have it";
    else if (list_names(&manifest, name_at, name, &hint) ||
             list_names(&manifest, name_at, "", &hint))
        lead = "It has ";
    error_record(VENDOR_NOT_FOUND, module->name, "no %s \"%s\" is in the image for %s.\n%s%s.",
                 kernel ? "kernel" : "variable", name, call->device->info.target, lead, hint.chars);
}

fatrt_status fatrt_module_describe(fatrt_module module, fatrt_module_info *info) {
    TRY(sized_clear(__func__, info));
    CALL_BEGIN(call);
    const struct module *found = module_pin(&call, module);
    if (!found)
        return call_refusal(&call);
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

static fatrt_status give_name(const char *subject, fatrt_module handle, enum name_kind kind,
                              size_t index, const char **name) {
    CALL_BEGIN_AS(call, subject);
    const struct module *module = module_pin(&call, handle);
    if (!module)
        return call_refusal(&call);
    struct manifest manifest;
    TRY(module_open_manifest(module, &manifest));
    *name = module->compiled ? compiled_name(module->compiled, kind, index)
                             : name_readers[kind](&manifest, index);
    return *name ? FATRT_OK
                 : fail(FATRT_ERROR_NOT_FOUND, module->name, "its table has no row %zu.", index);
}

fatrt_status fatrt_module_kernel_name(fatrt_module module, size_t index, const char **name) {
    OUTPUT(name);
    return give_name(__func__, module, NAME_KERNEL, index, name);
}

fatrt_status fatrt_module_variable_name(fatrt_module module, size_t index, const char **name) {
    OUTPUT(name);
    return give_name(__func__, module, NAME_VARIABLE, index, name);
}
