/* The registry, which lists all modules, and the calls that register and retire an embedded
 * module's descriptor. */
#include "lifecycle/shutdown/process.h"
#include "lifecycle/shutdown/teardown.h"
#include "registration/module.h"
#include "util/process/log.h"

#include <fatrt/embedded.h>

#include <stdlib.h>

enum {
    EMBEDDED = 1 << 0, /* with neither this nor RETIRED, a descriptor is new */
    RETIRED = 1 << 1,
    AWAITS_ATEXIT = 1 << 2,
    ATEXIT_CAME_FIRST = 1 << 3
};

_Static_assert(sizeof(struct registry_entry) <= sizeof((fatrt_embedded){0}.runtime),
               "an entry fits in a descriptor");

static struct list registry = LIST_EMPTY(registry);
/* The object of the last module whose destructor ran, since an object may hold thousands. It is
 * under the state lock, and cleared by a registration, which may be another object's. */
static struct mapping last_mapping;

static struct registry_entry *entry_of(fatrt_embedded *descriptor) {
    return (struct registry_entry *)descriptor->runtime;
}

static fatrt_embedded *descriptor_of(struct registry_entry *entry) {
    return LIST_ITEM(fatrt_embedded, runtime, entry);
}

/* Fields that later releases add must be optional, so unknown ones are ignored. */
static fatrt_status check(const char *subject, const fatrt_embedded *descriptor) {
    if (!process_ready())
        return FATRT_ERROR_OUT_OF_MEMORY;
    if (descriptor &&
        descriptor->struct_size >= offsetof(fatrt_embedded, host) + sizeof(fatrt_bytes) &&
        descriptor->name)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                "the descriptor is null, has no name, or has too small a `struct_size`.");
}

fatrt_status fatrt_embedded_register(fatrt_embedded *descriptor) {
    TRY(check(__func__, descriptor));
    struct registry_entry *entry = entry_of(descriptor);
    state_lock();
    uint32_t before = entry->flags;
    if (!(before & (EMBEDDED | RETIRED))) {
        atomic_store_explicit(
            &entry->flags, before | EMBEDDED | (descriptor->install_destructor ? AWAITS_ATEXIT : 0),
            memory_order_relaxed);
        list_append(&registry, &entry->link);
        last_mapping.end = 0;
    }
    state_unlock();
    if (before & RETIRED)
        return fail(FATRT_ERROR_INVALID_HANDLE, descriptor->name,
                    "the module has been unregistered, which is final.");
    if (before & EMBEDDED)
        return FATRT_OK;
    if (descriptor->install_destructor && descriptor->install_destructor() != 0)
        entry->flags &= ~(uint32_t)AWAITS_ATEXIT; /* .fini_array will retire it */
    log_print(FATRT_LOG_DEBUG, "register %s", descriptor->name);
    return FATRT_OK;
}

static struct span span_of(fatrt_bytes bytes) {
    return (struct span){bytes.data, bytes.size};
}

/* Creates the module of a registered descriptor, if it has none. Call with the state lock. */
static fatrt_module module_of(struct registry_entry *entry) {
    if (entry->module_id || (entry->flags & RETIRED))
        return (fatrt_module){entry->module_id};
    const fatrt_embedded *descriptor = descriptor_of(entry);
    struct module *module = module_new(FATRT_MODULE_EMBEDDED, descriptor->name);
    if (!module)
        return FATRT_NO_MODULE;
    module->manifest = span_of(descriptor->manifest);
    module->images[FATRT_BACKEND_CUDA] = span_of(descriptor->cuda);
    module->images[FATRT_BACKEND_HIP] = span_of(descriptor->hip);
    module->images[FATRT_BACKEND_HOST] = span_of(descriptor->host);
    entry->module_id = module->handle.id = handle_open(HANDLE_MODULE, module);
    if (!entry->module_id)
        free(module);
    return (fatrt_module){entry->module_id};
}

fatrt_module fatrt_embedded_module(fatrt_embedded *descriptor) {
    if (check(__func__, descriptor) != FATRT_OK)
        return FATRT_NO_MODULE;
    fatrt_module handle = {entry_of(descriptor)->module_id};
    if (handle.id || fatrt_embedded_register(descriptor) != FATRT_OK)
        return handle;
    state_lock();
    handle = module_of(entry_of(descriptor));
    state_unlock();
    if (!handle.id)
        (void)fail_no_memory(descriptor->name);
    return handle;
}

static fatrt_status retire(fatrt_embedded *descriptor) {
    struct registry_entry *entry = entry_of(descriptor);
    state_lock();
    uint32_t before = entry->flags;
    bool registered = (before & (EMBEDDED | RETIRED)) == EMBEDDED;
    atomic_store_explicit(&entry->flags, before | RETIRED, memory_order_relaxed);
    if (registered)
        list_unlink(&entry->link);
    state_unlock();
    fatrt_module handle = {entry->module_id};
    if (registered && !handle.id)
        log_print(FATRT_LOG_DEBUG, "unregister %s", descriptor->name);
    return registered && handle.id ? module_retire(descriptor->name, handle) : FATRT_OK;
}

enum lifetime registry_lifetime_of(const void *address) {
    state_lock();
    struct mapping mapping = last_mapping;
    state_unlock();
    if (mapping.start <= (uintptr_t)address && (uintptr_t)address < mapping.end)
        return mapping.lifetime;
    mapping = loader_mapping(address);
    state_lock();
    last_mapping = mapping;
    state_unlock();
    return mapping.lifetime;
}

/* For the later of the two destructors, while the dynamic loader is running them. */
static fatrt_status retire_among_destructors(fatrt_embedded *descriptor) {
    const struct registry_entry *entry = entry_of(descriptor);
    if (tracker.exited || !(entry->module_id || (teardown_is_pending() && callbacks_have_hooks())))
        return retire(descriptor);
    enum lifetime lifetime = registry_lifetime_of(descriptor);
    if (lifetime == LIFETIME_PROCESS ||
        (lifetime == LIFETIME_UNTIL_DLCLOSE && (entry->flags & ATEXIT_CAME_FIRST)))
        process_note_exit();
    if (lifetime == LIFETIME_PROCESS && teardown_is_pending())
        teardown_run_hooks_early();
    return retire(descriptor);
}

/* Not 0, and the same for two threads only by a rare accident. */
static uint32_t this_thread(void) {
    return (uint32_t)(pthread_self() >> 12) | 1U << 31;
}

fatrt_status fatrt_embedded_exit(fatrt_embedded *descriptor) {
    TRY(check(__func__, descriptor));
    struct registry_entry *entry = entry_of(descriptor);
    if (entry->fini_thread == this_thread())
        return retire_among_destructors(descriptor);
    process_enter_exit_handler();
    entry->flags |= ATEXIT_CAME_FIRST;
    /* A module that registered after the driver started gets here before the tracker's handler,
     * whose hooks may still want it. */
    fatrt_status status =
        entry->fini_thread || !teardown_is_pending() ? retire(descriptor) : FATRT_OK;
    process_leave_exit_handler();
    return status;
}

fatrt_status fatrt_embedded_fini(fatrt_embedded *descriptor) {
    TRY(check(__func__, descriptor));
    struct registry_entry *entry = entry_of(descriptor);
    if (entry->flags & RETIRED)
        return FATRT_OK;
    process_wait_for_exit_handler();
    entry->fini_thread = this_thread();
    bool is_last = (entry->flags & (AWAITS_ATEXIT | ATEXIT_CAME_FIRST)) != AWAITS_ATEXIT;
    return is_last ? retire_among_destructors(descriptor) : FATRT_OK;
}

fatrt_status fatrt_embedded_unregister(fatrt_embedded *descriptor) {
    TRY(check(__func__, descriptor));
    CALL_BEGIN(call);
    TRY(module_check_idle(&call, (fatrt_module){entry_of(descriptor)->module_id}));
    return retire(descriptor);
}

fatrt_module registry_link(struct module *module) {
    uint64_t id = module->entry.module_id = module->handle.id = handle_open(HANDLE_MODULE, module);
    if (id)
        list_append(&registry, &module->entry.link);
    last_mapping.end = 0;
    return (fatrt_module){id};
}

fatrt_module registry_add(struct module *module) {
    state_lock();
    fatrt_module handle = registry_link(module);
    state_unlock();
    return handle;
}

fatrt_status fatrt_module_list(fatrt_module *modules, size_t capacity, size_t *count) {
    OUTPUT(count);
    if (capacity) {
        REQUIRE(modules);
        memset(modules, 0, capacity * sizeof *modules);
    }
    CALL_BEGIN(call);
    size_t seen = 0;
    bool complete = true;
    state_lock();
    LIST_EACH (struct registry_entry, entry, &registry) {
        if (seen < capacity) {
            modules[seen] = module_of(entry);
            complete = complete && modules[seen].id;
        }
        seen++;
    }
    state_unlock();
    if (!complete) {
        memset(modules, 0, capacity * sizeof *modules);
        return fail_no_memory(__func__);
    }
    *count = seen;
    return FATRT_OK;
}

/* When this copy of fatrt is closed, unloads the modules that its plugin left loaded. */
__attribute__((destructor(PRIORITY_REGISTRY))) static void close_registry(void) {
    while (process_ready() && !process_is_exiting() && registry.next != &registry) {
        struct registry_entry *entry = (struct registry_entry *)registry.next;
        if (entry->flags & EMBEDDED)
            retire(descriptor_of(entry));
        else
            module_retire("dlclose", (fatrt_module){entry->module_id});
    }
}
