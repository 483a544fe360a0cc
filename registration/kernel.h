/* A kernel, and its native function in each context. */
#ifndef REGISTRATION_KERNEL_H
#define REGISTRATION_KERNEL_H

#include "registration/module.h"

/* A binding: the kernel as loaded into one generation of one context. When that has ended, the
 * binding serves the next one on its device. */
struct binding {
    struct binding *next;
    const struct generation *_Atomic generation;
    struct native_function *_Atomic function;
    _Atomic uint32_t shared_limit; /* the dynamic shared memory that it may use so far */
    bool params_known;
    size_t param_count;
    size_t param_sizes[];
};

struct kernel {
    struct symbol_key key;
    struct module *module;
    struct binding *_Atomic bindings; /* newest first; read without the state lock */
    char name[];
};

static inline struct binding *kernel_binding(const struct kernel *kernel,
                                             const struct generation *generation) {
    struct binding *binding = kernel->bindings;
    while (!UNLIKELY(!binding) && UNLIKELY(binding->generation != generation))
        binding = binding->next;
    return binding;
}

/* Pins the kernel, checks that the context accepts new work, and loads the kernel there if need
 * be. */
fatrt_status kernel_enter(struct call *call, fatrt_kernel handle, fatrt_context context,
                          const struct kernel **kernel, struct binding **binding);

/* Lets the kernel use `wanted` bytes of dynamic shared memory, which is more than it may so far. */
fatrt_status kernel_allow_shared(struct call *call, const struct kernel *kernel,
                                 struct binding *binding, uint32_t wanted) __attribute__((cold));

#endif
