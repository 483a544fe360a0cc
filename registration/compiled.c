/* Modules that a compiler's code registers with the program's own vendor runtime. */
#include "lifecycle/loader.h"
#include "lifecycle/log.h"
#include "lifecycle/process.h"
#include "registration/module.h"

#include <fatrt/compiled.h>

#include <search.h>
#include <stdlib.h>

struct compiled {
    fatrt_compiled given; /* without its name */
    fatrt_module module;
    unsigned fork_depth;
    struct blob names[NAME_KINDS]; /* of const char *, under the lock */
};

/* Under the lock. A module's symbols follow it, so nearly every lookup is for the latest. */
static void *by_handle;
static struct compiled *latest;

static int compare_handles(const void *left, const void *right) {
    uintptr_t first = (uintptr_t)((const struct compiled *)left)->given.handle;
    uintptr_t second = (uintptr_t)((const struct compiled *)right)->given.handle;
    return (first > second) - (first < second);
}

static struct compiled *find(fatrt_vendor_handle handle) {
    if (latest && latest->given.handle == handle)
        return latest;
    struct compiled *const *found =
        tfind(&(struct compiled){.given.handle = handle}, &by_handle, compare_handles);
    return found ? *found : NULL;
}

static void forget(const struct compiled *compiled) {
    if (find(compiled->given.handle) == compiled)
        tdelete(compiled, &by_handle, compare_handles);
    if (latest == compiled)
        latest = NULL;
}

void compiled_free(struct compiled *compiled) {
    if (!compiled)
        return;
    books_lock();
    forget(compiled);
    books_unlock();
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        blob_free(&compiled->names[kind]);
    free(compiled);
}

const char *compiled_name(const struct compiled *compiled, enum name_kind kind, size_t index) {
    books_lock();
    const char *const *slot = blob_item(&compiled->names[kind], index, sizeof *slot);
    const char *name = slot ? *slot : NULL;
    books_unlock();
    return name;
}

uint32_t compiled_name_count(const struct compiled *compiled, enum name_kind kind) {
    books_lock();
    size_t count = compiled->names[kind].size / sizeof(const char *);
    books_unlock();
    return (uint32_t)count;
}

static fatrt_status refuse_unknown(const char *subject, fatrt_vendor_handle handle) {
    return fail(FATRT_ERROR_NOT_FOUND, subject, "no module is registered with the handle %p.",
                (void *)handle);
}

/* Returns the record that has the handle now, which is another's if that was there first. */
static const struct compiled *publish(struct module *module) {
    struct compiled *compiled = module->compiled;
    books_lock();
    struct compiled *const *found = tsearch(compiled, &by_handle, compare_handles);
    const struct compiled *holder = found ? *found : NULL;
    if (holder == compiled) {
        compiled->module = registry_link(module);
        latest = compiled;
        holder = compiled->module.id ? compiled : NULL;
    }
    books_unlock();
    return holder;
}

fatrt_status fatrt_compiled_register(const fatrt_compiled *compiled) {
    REQUIRE(compiled);
    CALL_BEGIN(call);
    fatrt_compiled given;
    TRY(sized_read(__func__, compiled, &given, sizeof given));
    REQUIRE(given.name);
    REQUIRE(given.handle);
    REQUIRE(given.unregister);
    struct compiled *record = calloc(1, sizeof *record);
    struct module *module = record ? module_new(FATRT_MODULE_COMPILED, given.name) : NULL;
    if (!module) {
        free(record);
        return fail_no_memory(given.name);
    }
    *record = (struct compiled){.given = given, .fork_depth = process_fork_depth()};
    record->given.name = NULL;
    module->compiled = record;
    const struct compiled *holder = publish(module);
    if (holder == record)
        log_say(FATRT_LOG_DEBUG, "register %s", given.name);
    else
        module_delete(module);
    return holder ? FATRT_OK : fail_no_memory(given.name);
}

static fatrt_status add_name(const char *subject, fatrt_vendor_handle handle, enum name_kind kind,
                             const char *name) {
    books_lock();
    struct compiled *compiled = find(handle);
    const char **slot = compiled ? blob_add_item(&compiled->names[kind], sizeof name) : NULL;
    if (slot)
        *slot = name;
    books_unlock();
    return slot ? FATRT_OK : compiled ? fail_no_memory(subject) : refuse_unknown(subject, handle);
}

fatrt_status fatrt_compiled_add_kernel(fatrt_vendor_handle handle, const char *name) {
    REQUIRE(name);
    return add_name(__func__, handle, NAME_KERNEL, name);
}

fatrt_status fatrt_compiled_add_variable(fatrt_vendor_handle handle, const char *name) {
    REQUIRE(name);
    return add_name(__func__, handle, NAME_VARIABLE, name);
}

/* Copies the record's fixed part, and with `take` makes it this thread's to unregister. */
static bool look_up(fatrt_vendor_handle handle, bool take, struct compiled *copy) {
    books_lock();
    const struct compiled *compiled = find(handle);
    if (compiled)
        *copy = *compiled;
    if (compiled && take)
        forget(compiled);
    books_unlock();
    return compiled;
}

fatrt_status fatrt_compiled_unregister(fatrt_vendor_handle handle, uint32_t flags) {
    CALL_BEGIN(call);
    struct compiled record;
    if (flags & ~(uint32_t)FATRT_COMPILED_AFTER_FINI)
        return fail(FATRT_ERROR_UNSUPPORTED, __func__, "the flags %#x are unknown.", flags);
    if (!look_up(handle, false, &record))
        return refuse_unknown(__func__, handle);
    /* In a child, HIP's unregistration waits for a device that is the parent's. But a vendor
     * runtime must not be left pointing into an object that is going away. */
    if (record.fork_depth != process_fork_depth() &&
        !((flags & FATRT_COMPILED_AFTER_FINI) && loader_can_unload(record.given.wrapper)))
        return FATRT_OK;
    TRY(module_check_idle(&call, record.module));
    if (!look_up(handle, true, &record))
        return refuse_unknown(__func__, handle);
    module_retire(__func__, record.module, true);
    record.given.unregister(handle);
    return FATRT_OK;
}
