/* Lets fatrt's preloads work together in any order. Each has its own copy of the interceptor, and
 * passes a call on to the next one as if the program had called that itself. */
#ifndef TOOLS_PRELOAD_OTHER_PRELOADS_H
#define TOOLS_PRELOAD_OTHER_PRELOADS_H

#include "tools/preload/loaded_objects.h"
#include "util/attributes.h"

#include <stdatomic.h>

/* Each preload exports its next_global_symbol under this name, and is known by it. */
#define PRELOAD_MARKER "fatrt_private_next_global_symbol"

/* The warm preload exports a function of this name, which says whether it has loaded a kernel. */
#define WARM_QUERY "fatrt_private_is_warm"
typedef bool warm_query_fn(uintptr_t kernel);

bool object_is_preload(const struct loaded_object *object);
bool is_in_this_preload(uintptr_t address);
bool is_in_other_preload(uintptr_t address);

/* Set once it is known that the process has no other preload of fatrt's. */
extern atomic_bool preload_is_alone;
/* The preloads share this variable, since the loader binds them all to its first definition. */
EXPORTED extern PER_THREAD const void *fatrt_private_caller;

/* The code that made a call, given the return address of our entry point. */
static inline const void *original_caller(const void *return_address) {
    return UNLIKELY(!preload_is_alone) && is_in_other_preload((uintptr_t)return_address)
               ? fatrt_private_caller
               : return_address;
}

/* Call this just before passing a call on. */
static inline void pass_on_caller(const void *caller) {
    if (UNLIKELY(!preload_is_alone))
        fatrt_private_caller = caller;
}

#endif
