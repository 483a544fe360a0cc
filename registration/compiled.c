/* Records the modules that nvcc's or clang's generated code registers with the program's own cudart
 * or HIP runtime. */
#include "lifecycle/core/sized.h"
#include "lifecycle/shutdown/process.h"
#include "registration/module.h"
#include "util/process/log.h"

#include <fatrt/compiled.h>

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_PENDING = 256
};

struct names {
    const char **items;
    uint32_t count, capacity;
};

struct compiled {
    fatrt_compiled given; /* without its name */
    fatrt_module module;
    unsigned fork_depth;
    bool in_tree; /* this and `names` are under the state lock */
    struct names names[NAME_KINDS];
};

/* Under the state lock. A module's symbols are registered right after it, so nearly every lookup
 * finds `latest`. */
static void *by_handle;
static struct compiled *latest;

/* The state lock's fence makes cudart wait for its own cache misses, at each of many kernels. So
 * the first thread that registers a module keeps the kernels of its latest one here, with no lock.
 * Only that thread adds to them, and it takes the lock to move them into the record. */
static struct {
    _Atomic pthread_t thread;
    _Atomic fatrt_vendor_handle handle; /* changed under the state lock; null for no module */
    _Atomic uint32_t count;
    const char *names[MAX_PENDING];
} pending;

static int compare_handles(const void *left, const void *right) {
    uintptr_t first = (uintptr_t)((const struct compiled *)left)->given.handle;
    uintptr_t second = (uintptr_t)((const struct compiled *)right)->given.handle;
    return (first > second) - (first < second);
}

static struct compiled *search(fatrt_vendor_handle handle) {
    struct compiled *const *found =
        tfind(&(struct compiled){.given.handle = handle}, &by_handle, compare_handles);
    return latest = found ? *found : NULL;
}

static inline struct compiled *find(fatrt_vendor_handle handle) {
    return latest && latest->given.handle == handle ? latest : search(handle);
}

static uint32_t pending_count(const struct compiled *compiled, enum name_kind kind) {
    return kind == NAME_KERNEL && compiled->in_tree && pending.handle == compiled->given.handle
               ? pending.count
               : 0;
}

/* The first growth is exact, since most modules never grow again. */
static bool append(struct names *names, const char *const *more, uint32_t count) {
    uint64_t needed = (uint64_t)names->count + count;
    if (needed > names->capacity) {
        uint64_t capacity = needed + names->count;
        const char **items =
            capacity <= UINT32_MAX
                ? (const char **)reallocarray((void *)names->items, capacity, sizeof *items)
                : NULL;
        if (!items)
            return false;
        *names = (struct names){items, names->count, (uint32_t)capacity};
    }
    for (uint32_t i = 0; i < count; i++)
        names->items[names->count++] = more[i];
    return true;
}

/* Makes this the module whose kernels are pending, if this is the thread that has them. If memory
 * is short, the earlier module's stay where they are. */
static void make_pending(fatrt_vendor_handle handle) {
    struct compiled *earlier = pending.handle ? find(pending.handle) : NULL;
    if ((pending.thread && pending.thread != pthread_self()) ||
        (earlier && !append(&earlier->names[NAME_KERNEL], pending.names, pending.count)))
        return;
    pending.thread = pthread_self();
    pending.count = 0;
    pending.handle = handle;
}

static void forget(struct compiled *compiled) {
    if (compiled->in_tree && pending.handle == compiled->given.handle)
        pending.handle = NULL;
    if (compiled->in_tree)
        tdelete(compiled, &by_handle, compare_handles);
    compiled->in_tree = false;
    latest = NULL;
}

void compiled_free(struct compiled *compiled) {
    if (!compiled)
        return;
    state_lock();
    forget(compiled);
    state_unlock();
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        free((void *)compiled->names[kind].items);
    free(compiled);
}

const char *compiled_name(const struct compiled *compiled, enum name_kind kind, size_t index) {
    state_lock();
    const struct names *names = &compiled->names[kind];
    const char *name = index < names->count ? names->items[index]
                       : index - names->count < pending_count(compiled, kind)
                           ? pending.names[index - names->count]
                           : NULL;
    state_unlock();
    return name;
}

uint32_t compiled_name_count(const struct compiled *compiled, enum name_kind kind) {
    state_lock();
    uint32_t count = compiled->names[kind].count + pending_count(compiled, kind);
    state_unlock();
    return count;
}

static fatrt_status fail_unknown_handle(const char *subject, fatrt_vendor_handle handle) {
    return fail(FATRT_ERROR_NOT_FOUND, subject, "no module is registered with the handle %p.",
                (void *)handle);
}

/* Returns the record that now has the handle, which is an earlier one if the handle was registered
 * already. */
static const struct compiled *publish(struct module *module) {
    struct compiled *compiled = module->compiled;
    state_lock();
    struct compiled *const *found = tsearch(compiled, &by_handle, compare_handles);
    const struct compiled *holder = found ? *found : NULL;
    if (holder == compiled) {
        compiled->module = registry_link(module);
        compiled->in_tree = true;
        make_pending(compiled->given.handle);
        latest = compiled;
        holder = compiled->module.id ? compiled : NULL;
    }
    state_unlock();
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
        log_print(FATRT_LOG_DEBUG, "register %s", given.name);
    else
        module_delete(module);
    return holder ? FATRT_OK : fail_no_memory(given.name);
}

static fatrt_status add_name(const char *subject, fatrt_vendor_handle handle, enum name_kind kind,
                             const char *name) {
    state_lock();
    struct compiled *compiled = find(handle);
    if (compiled && kind == NAME_KERNEL)
        make_pending(handle);
    bool has_room = compiled && append(&compiled->names[kind], &name, 1);
    state_unlock();
    return has_room   ? FATRT_OK
           : compiled ? fail_no_memory(subject)
                      : fail_unknown_handle(subject, handle);
}

fatrt_status fatrt_compiled_add_kernel(fatrt_vendor_handle handle, const char *name) {
    REQUIRE(name);
    uint32_t count = pending.count;
    if (pending.thread != pthread_self() || !handle || pending.handle != handle ||
        count == MAX_PENDING)
        return add_name(__func__, handle, NAME_KERNEL, name);
    pending.names[count] = name;
    atomic_store_explicit(&pending.count, count + 1, memory_order_release);
    return FATRT_OK;
}

fatrt_status fatrt_compiled_add_variable(fatrt_vendor_handle handle, const char *name) {
    REQUIRE(name);
    return add_name(__func__, handle, NAME_VARIABLE, name);
}

/* Copies the record. With `take` it also removes it from the tree, so that only this thread
 * unregisters it. */
static bool look_up(fatrt_vendor_handle handle, bool take, struct compiled *copy) {
    state_lock();
    struct compiled *compiled = find(handle);
    if (compiled)
        *copy = *compiled;
    if (compiled && take)
        forget(compiled);
    state_unlock();
    return compiled;
}

fatrt_status fatrt_compiled_unregister(fatrt_vendor_handle handle, uint32_t flags) {
    CALL_BEGIN(call);
    struct compiled record;
    if (flags & ~(uint32_t)FATRT_COMPILED_AFTER_FINI)
        return fail(FATRT_ERROR_UNSUPPORTED, __func__, "the flags %#x are unknown.", flags);
    if (!look_up(handle, false, &record))
        return fail_unknown_handle(__func__, handle);
    /* In a forked child, HIP's unregistration would wait for the parent's device, so we skip it.
     * The exception is dlclose: the vendor's runtime must not keep pointers into an unmapped
     * object. */
    if (record.fork_depth != process_fork_depth() &&
        !((flags & FATRT_COMPILED_AFTER_FINI) &&
          registry_lifetime_of(record.given.wrapper) != LIFETIME_PROCESS))
        return FATRT_OK;
    TRY(module_check_idle(&call, record.module));
    if (!look_up(handle, true, &record))
        return fail_unknown_handle(__func__, handle);
    module_retire(__func__, record.module);
    record.given.unregister(handle);
    return FATRT_OK;
}
