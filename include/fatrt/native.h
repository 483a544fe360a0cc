/* Driver calls of your own, with the checks that fatrt gives to its own. */
#ifndef FATRT_NATIVE_H
#define FATRT_NATIVE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FATRT_NO_KERNEL FATRT_NULL(fatrt_kernel)

/* Later releases may add fields at the end. */
typedef struct fatrt_native {
    size_t struct_size;
    void *context; /* the CUcontext, which is current */
    void *stream;  /* the CUstream; null for FATRT_DEFAULT_STREAM */
    void *kernel;  /* as from fatrt_kernel_native; null for FATRT_NO_KERNEL */
} fatrt_native;

/* Returns 0, or the CUresult or hipError_t of the driver call that failed. */
typedef int (*fatrt_native_fn)(const fatrt_native *native, void *user);

/* New work. Calls `fn` on this thread if the context is alive, with that context current. Until it
 * returns, a release of the stream or of the kernel's module waits, and so does a shutdown. Either
 * of those two may be the null handle. fatrt takes the result of `fn` as that of a driver call of
 * its own, so it learns of a fault or a reset. If the stream is being captured, the graph keeps the
 * kernel's module. */
FATRT_API fatrt_status fatrt_native_call(fatrt_context context, fatrt_stream stream,
                                         fatrt_kernel kernel, fatrt_native_fn fn, void *user);

#ifdef __cplusplus
}
#endif
#endif
