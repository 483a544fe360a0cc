/* The calls that the code from `fatrt embed` makes. A compiler may emit the same calls itself; see
 * docs/formats.md. Programs use the generated header instead.
 *
 * A descriptor is new, registered or retired. A retired one has been unregistered, and cannot be
 * used again. */
#ifndef FATRT_EMBEDDED_H
#define FATRT_EMBEDDED_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fatrt_bytes {
    const void *data;
    size_t size;
} fatrt_bytes;

/* A static, writable descriptor. Any of its byte ranges may be empty. */
typedef struct fatrt_embedded {
    size_t struct_size;
    uint64_t runtime[4]; /* zero at first; private to the runtime */
    const char *name;
    /* Calls atexit() with a function that calls fatrt_embedded_exit. That call must be made from
     * the object that holds the descriptor, so that its dlclose runs it. Null without atexit. */
    int (*install_destructor)(void);
    fatrt_bytes manifest; /* the kernel, parameter and variable tables */
    fatrt_bytes cuda;     /* one fatbin container */
    fatrt_bytes hip;      /* one offload bundle */
    fatrt_bytes host;     /* one shared object */
} fatrt_embedded;

/* For the constructor. Links the descriptor into the registry and installs its destructor, unless
 * that has been done. It reads no image and calls no driver. FATRT_ERROR_INVALID_HANDLE if the
 * descriptor is retired. */
FATRT_API fatrt_status fatrt_embedded_register(fatrt_embedded *descriptor);

/* The descriptor's module, registered now if the constructor has not run yet. On failure it is a
 * handle that every call rejects. */
FATRT_API fatrt_module fatrt_embedded_module(fatrt_embedded *descriptor);

/* For the atexit handler. Retires the descriptor, unless the process is exiting and fatrt's own
 * exit handler has yet to run: then the module stays usable until fatrt_embedded_fini. */
FATRT_API fatrt_status fatrt_embedded_exit(fatrt_embedded *descriptor);

/* For .fini_array, without a priority. dlclose runs this before the atexit handler and exit runs
 * it after, which is how the runtime tells the two apart. Retires the descriptor if no atexit
 * handler is still to come. */
FATRT_API fatrt_status fatrt_embedded_fini(fatrt_embedded *descriptor);

/* Retires the descriptor now, for code that is unmapped without its destructors being run. Like
 * the two above, it runs the module's hooks, waits for its kernels and unloads it, and does
 * nothing to a descriptor that is already retired. */
FATRT_API fatrt_status fatrt_embedded_unregister(fatrt_embedded *descriptor);

#ifdef __cplusplus
}
#endif
#endif
