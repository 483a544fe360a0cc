/* Callbacks and signal-safe printing for kernel faults. Kernels assert with device.h. */
#ifndef FATRT_FAULT_H
#define FATRT_FAULT_H

#include "kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library owns this, and it is valid during the callback. Later releases may add fields at the
 * end. */
typedef struct fatrt_fault {
    size_t struct_size;
    const char *message; /* the whole message, as the failing call gives it */
    fatrt_backend backend;
    int device;
    int vendor_code;
    /* The rest describes a failed assertion. For any other fault it is zero. */
    uint32_t line;
    const char *file, *function, *condition;
    const char *text; /* the assertion's format, filled in */
    fatrt_dim3 block, thread;
} fatrt_fault;

typedef void (*fatrt_fault_fn)(const fatrt_fault *fault, void *user);

/* Has `fn` called once for each fault, by the first call that returns
 * FATRT_ERROR_FAULT outside a teardown scope. `owner` and `callback` are as for fatrt_log_add. */
FATRT_API fatrt_status fatrt_fault_add(fatrt_fault_fn fn, void *user, fatrt_module owner,
                                       fatrt_callback *callback);

/* Writes each failed assertion to the file descriptor. FATRT_ERROR_FAULT if there was one, else
 * FATRT_OK. It is async-signal-safe, and so leaves fatrt_error_message() alone. */
FATRT_API fatrt_status fatrt_fault_print(int file);

/* With 1, installs a SIGABRT handler that calls fatrt_fault_print on standard error and then does
 * what the signal did before; with 0, removes it. On HIP, where a trap may arrive as SIGABRT,
 * loading a module with assertions or launching its kernels installs it, unless it was removed. */
FATRT_API fatrt_status fatrt_fault_print_on_abort(int enable);

#ifdef __cplusplus
}
#endif
#endif
