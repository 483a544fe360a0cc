/* The internal form of a module: its images, the code loaded from them, and the symbols found in
 * that code. */
#ifndef REGISTRATION_MODULE_H
#define REGISTRATION_MODULE_H

#include "fatbin/format/manifest.h"
#include "lifecycle/api/callback.h"
#include "lifecycle/core/call.h"
#include "util/blob.h"
#include "util/process/loader.h"

/* A module's entry in the registry. For an embedded module it is inside the descriptor, so that
 * registering allocates nothing, and `struct module` is created at first use. */
struct __attribute__((may_alias)) registry_entry {
    struct list link;
    _Atomic uint64_t module_id;
    _Atomic uint32_t flags, fini_thread; /* private to registry.c */
};

/* What the trees of kernels and of variables are sorted by. */
struct symbol_key {
    const char *name;
    const struct generation *generation; /* of a variable */
    uint64_t id;                         /* of its handle; not part of the key */
};

enum name_kind {
    NAME_KERNEL,
    NAME_VARIABLE,
    NAME_KINDS
};

struct module {
    struct callback_owner callbacks;
    struct registry_entry entry; /* not in the registry if it is embedded */
    fatrt_module handle;
    fatrt_module_origin origin;
    const char *name;
    struct span images[BACKEND_SLOTS];
    struct span manifest;
    struct jit_options jit;
    struct blob storage;       /* the image of a module loaded at run time */
    struct compiled *compiled; /* null unless FATRT_MODULE_COMPILED */

    struct resource *code;                     /* newest first, under the state lock */
    const struct generation *_Atomic armed_in; /* where assert_channel_arm last ran */
    atomic_bool needs_abort_handler; /* it has assertions, on a backend where a trap aborts */
    void *kernels, *variables;       /* tsearch trees, under the state lock */
};

/* A module with a copy of `name` and no handle yet. Null if memory ran out. */
struct module *module_new(fatrt_module_origin origin, const char *name);

/* Unloads and frees a module that no call can reach. */
fatrt_status module_delete(struct module *module);

/* Fails if a call further up this thread's stack is using the module or one of its symbols. */
fatrt_status module_check_idle(const struct call *call, fatrt_module module);

/* Checks the caller's options, which may be null, and copies them. */
fatrt_status module_read_options(const char *subject, const fatrt_load_options *given,
                                 fatrt_load_options *options);

fatrt_status module_check_native_kind(const char *subject, fatrt_native_module_kind kind);

/* Runs the module's teardown hooks, closes its handle and deletes it. Its `entry` leaves the
 * registry as the handle is closed. */
fatrt_status module_retire(const char *subject, fatrt_module handle);

/* Pins the module, and prefixes the call's messages with its name. Fails as call_pin does. */
struct module *module_pin(struct call *call, fatrt_module handle);

/* Pins the module, checks that the context accepts new work, and loads the module there. */
fatrt_status module_enter(struct call *call, fatrt_module handle, fatrt_context context,
                          struct module **module, struct native_module **native);

/* Loads the module into the call's context, and makes that context current. */
fatrt_status module_load(struct call *call, struct module *module, struct native_module **native);

/* Arms the module's assertions, if it has any, in the context that is current. */
fatrt_status assert_channel_arm(struct call *call, struct module *module,
                                struct native_module *native);

fatrt_status module_open_manifest(const struct module *module, struct manifest *manifest);

/* Records the error of a failed lookup, with the names that the module does have. */
void module_report_missing(const struct call *call, const struct module *module, bool kernel,
                           const char *name);

/* The symbol with that key, or null. Call this and symbol_publish with the state lock. */
struct symbol_key *symbol_lookup(void *const *tree, const struct symbol_key *key);

/* Adds the symbol and opens its handle. Returns the symbol now in the tree, which is another if
 * one had that key; null if memory ran out. */
struct symbol_key *symbol_publish(void **tree, struct symbol_key *key, enum handle_kind kind,
                                  void *object);

void kernel_free(void *key);

/* Adds a module that was loaded or adopted to the registry. The null handle if memory ran out. */
fatrt_module registry_add(struct module *module);
/* The same, for a caller that holds the state lock. */
fatrt_module registry_link(struct module *module);

/* For a module's destructor: how long the object that holds `address` stays loaded. */
enum lifetime registry_lifetime_of(const void *address);

/* Null past the last. */
const char *compiled_name(const struct compiled *compiled, enum name_kind kind, size_t index);
uint32_t compiled_name_count(const struct compiled *compiled, enum name_kind kind);
void compiled_free(struct compiled *compiled);

#endif
