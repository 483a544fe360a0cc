/* Loads the host backend's shared objects from memory, and finds their symbols. */
#ifndef BACKEND_HOST_HOST_CODE_H
#define BACKEND_HOST_HOST_CODE_H

#include "backend/backend.h"

vendor_code host_code_load(struct span image, struct jit_state *jit, struct native_code *code);
vendor_code host_code_unload(const struct native_code *code);
vendor_code host_code_module(const struct native_code *code, struct native_module **module);
vendor_code host_module_variable(struct native_module *module, const char *name, void **address,
                                 size_t *size);
vendor_code host_kernel_find(struct native_kernel *kernel);
vendor_code host_kernel_param_size(const struct native_kernel *kernel, size_t index, size_t *size);

#endif
