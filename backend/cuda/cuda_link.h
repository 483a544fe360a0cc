/* The CUDA driver's linker. */
#ifndef BACKEND_CUDA_CUDA_LINK_H
#define BACKEND_CUDA_CUDA_LINK_H

#include "backend/cuda/link/link.h"

struct cuda_link;

#define CUDA_LINK_CALLS(X)                                                                         \
    X(cuLinkCreate_v2, (unsigned count, int *keys, void **values, struct cuda_link **link))        \
    X(cuLinkAddData_v2, (struct cuda_link * link, int type, const void *data, size_t size,         \
                         const char *name, unsigned count, int *keys, void **values))              \
    X(cuLinkComplete, (struct cuda_link * link, void **cubin, size_t *size))                       \
    X(cuLinkDestroy, (struct cuda_link * link))

enum {
    CUDA_LINK_INPUT_CUBIN = 0,
    CUDA_LINK_INPUT_PTX = 1,
    CUDA_LINK_INPUT_FATBIN = 2
};

/* It links for the current context. */
extern const struct linker cuda_linker;

#endif
