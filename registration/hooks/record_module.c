/* Names a module and records it in the registry, for the hooks of both vendors. */
#include "registration/hooks/hooks.h"
#include "util/text.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static atomic_uint count;
static atomic_bool fini_has_run, missed_one;

/* Priorities up to 100 are the toolchain's, so the program's initializers lie after this slot. The
 * store keeps a linker from folding it with an empty function. */
void fatrt_cc_marker(void) {
    fini_has_run = false;
}

__attribute__((used, section(".init_array.00100"))) static void (*marker)(void) = fatrt_cc_marker;

__attribute__((destructor)) static void note_fini(void) {
    fini_has_run = true;
}

/* dladdr searches the symbol table, so its result is cached. */
static const char *file_name(void) {
    static const char *_Atomic name;
    Dl_info info;
    if (!name && dladdr(&count, &info) && info.dli_fname)
        name = path_basename(info.dli_fname);
    return name ? name : "program";
}

fatrt_vendor_handle fatrt_cc_register(struct fatbin_wrapper *wrapper, register_binary_fn *begin,
                                      unregister_binary_fn *end) {
    char name[288];
    snprintf(name, sizeof name, "%.256s#%u", file_name(), count++);
    fatrt_compiled compiled = {sizeof compiled, name, begin(wrapper), wrapper, end};
    if (fatrt_compiled_register(&compiled) != FATRT_OK)
        missed_one = true;
    return compiled.handle;
}

void fatrt_cc_unregister(fatrt_vendor_handle handle, unregister_binary_fn *end) {
    fatrt_status status =
        fatrt_compiled_unregister(handle, fini_has_run ? FATRT_COMPILED_AFTER_FINI : 0);
    if (status == FATRT_ERROR_NOT_FOUND ? missed_one : status != FATRT_OK)
        end(handle);
}
