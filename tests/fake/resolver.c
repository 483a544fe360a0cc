/* The fake driver's cuGetProcAddress. */
#include "tests/fake/fake.h"

#pragma GCC visibility push(default)
int cuStreamQuery_ptsz(cuda_stream stream);
int fake_start(unsigned flags);
int cuMemAlloc(unsigned *address, unsigned size);
#pragma GCC visibility pop
#pragma weak cuTensorMapEncodeTiled /* which the fake lacks */

enum {
    PER_THREAD_STREAM = 2,
    FUTURE = 99000
};

/* So that a test can tell which of the two it has reached. */
int cuStreamQuery_ptsz(cuda_stream stream) {
    return stream ? cuStreamQuery(stream) : 600;
}

/* The call of CUDA 3.1, which takes none of today's contexts. */
int cuMemAlloc(unsigned *address, unsigned size) {
    *address = 0;
    return size ? 201 : 1;
}

static int future_call(void) {
    return 99;
}

/* A way in that no preload knows. */
int fake_start(unsigned flags) {
    return cuInit(flags);
}

/* It has one version of each call, but for a later one of cuMemFree. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                        int *status) {
#define ROW(symbol, parameters) {#symbol, (void *)symbol},
    static const struct {
        const char *symbol;
        void *function;
    } calls[] = {CUDA_ALL_CALLS(ROW)};
    size_t length = strlen(name);
    *function = NULL;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcspn(calls[i].symbol, "_") == length && strncmp(calls[i].symbol, name, length) == 0)
            *function = calls[i].function;
    if (flags == PER_THREAD_STREAM && *function == cuStreamQuery)
        *function = cuStreamQuery_ptsz;
    if (version >= FUTURE && *function == cuMemFree_v2)
        *function = future_call;
    if ((*function == cuGetProcAddress_v2 && version < 12000) ||
        (*function == cuCtxCreate_v4 && version < 12050))
        *function = NULL;
    if (status)
        *status = !*function;
    return *function ? 0 : 500;
}
