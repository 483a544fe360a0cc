/* Creates and deletes modules, and keeps their trees of symbols. */
#include "registration/module.h"

#include "lifecycle/core/capture.h"
#include "lifecycle/core/resource.h"
#include "lifecycle/shutdown/process.h"
#include "util/process/log.h"

#include <search.h>
#include <stdlib.h>

/* Modules that were retired during exit. The list keeps a leak checker from reporting them. */
static struct list left_at_exit = LIST_EMPTY(left_at_exit);

_Static_assert(offsetof(struct module, callbacks) == 0, "callback.c reaches it by the handle");

struct module *module_new(fatrt_module_origin origin, const char *name) {
    size_t size = strlen(name) + 1;
    struct module *module = calloc(1, sizeof *module + size);
    if (!module)
        return NULL;
    callback_owner_init(&module->callbacks);
    module->entry.link = (struct list)LIST_EMPTY(module->entry.link);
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

/* Returns false at exit if another thread is still using a symbol. */
static bool delete_symbols(void **tree, void (*release)(void *)) {
    while (*tree) {
        struct symbol_key *key = *(struct symbol_key **)*tree; /* a node starts with its key */
        state_lock();
        handle_close(key->id);
        state_unlock();
        if (!threads_wait_for(key->id))
            return false;
        tdelete(key, tree, compare_keys);
        release(key);
    }
    return true;
}

static void close_symbol(const void *node, VISIT visit, int depth) {
    (void)depth;
    if (visit == leaf || visit == postorder)
        handle_close((*(const struct symbol_key *const *)node)->id);
}

static fatrt_status leave_at_exit(struct module *module) {
    state_lock();
    twalk(module->kernels, close_symbol);
    twalk(module->variables, close_symbol);
    list_append(&left_at_exit, &module->entry.link);
    state_unlock();
    return FATRT_OK;
}

/* Unloading waits for running kernels without a limit, and frees memory. At exit that is done only
 * if the program asks for it. */
fatrt_status module_delete(struct module *module) {
    bool is_automatic = module->origin == FATRT_MODULE_EMBEDDED || module->compiled;
    if ((is_automatic && process_is_exiting()) || tracker.exited ||
        !delete_symbols(&module->kernels, kernel_free) || !delete_symbols(&module->variables, free))
        return leave_at_exit(module);
    /* An adopted module's code may be its owner's to unload, or refer to its owner's image. */
    if (module->origin != FATRT_MODULE_ADOPTED && graphs_keep(module->handle.id, module->code))
        module->code = NULL;
    else if (!graphs_break(module->handle.id, "the module %s", module->name))
        return leave_at_exit(module);
    fatrt_status status = FATRT_OK;
    for (struct resource *next = module->code; next;) {
        struct resource *code = next;
        next = code->next_code;
        fatrt_status released = resource_release(module->name, code);
        status = status ? status : released;
    }
    compiled_free(module->compiled);
    blob_free(&module->storage);
    free(module);
    return status;
}

fatrt_status module_retire(const char *subject, fatrt_module handle) {
    callbacks_run_hooks(handle);
    callbacks_finish_hooks(handle);
    state_lock();
    struct module *module = handle_find(HANDLE_MODULE, handle.id);
    if (module) {
        handle_close(handle.id);
        list_unlink(&module->entry.link);
    }
    state_unlock();
    if (!module)
        return fail_invalid_handle(subject, HANDLE_MODULE, handle.id);
    log_print(FATRT_LOG_DEBUG, "unregister %s", module->name);
    bool unused = threads_wait_for(handle.id);
    callbacks_remove_owned(&module->callbacks);
    return unused ? module_delete(module) : leave_at_exit(module);
}

fatrt_status module_open_manifest(const struct module *module, struct manifest *manifest) {
    struct text why;
    text_clear(&why);
    if (manifest_open(module->manifest, manifest, &why))
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_IMAGE, module->name, "%s.\nEmbed it again with this fatrt.",
                why.chars);
}
