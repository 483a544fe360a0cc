/* What every call shares: its device, its way to the driver, and what becomes of a failure. */
#ifndef TOOLS_MLIR_MGPU_CALL_H
#define TOOLS_MLIR_MGPU_CALL_H

#include "lifecycle/api/front_end.h"
#include "tools/mlir/mgpu.h"

/* Each of the two libraries defines it. */
extern const fatrt_backend mgpu_backend;

/* Prints the message and ends the process, unless FATRT_MLIR_ERRORS=continue. Returns false. */
bool mgpu_fail(const char *call, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));

bool mgpu_fail_with_runtime_message(const char *call) __attribute__((cold));

/* Whether the status is FATRT_OK; else it fails with the runtime's message. */
static inline bool mgpu_check(const char *call, fatrt_status status) {
    return status == FATRT_OK || mgpu_fail_with_runtime_message(call);
}

/* For a release or a wait, which has nothing to say about a context that is gone. */
static inline bool is_gone(fatrt_status status) {
    return status == FATRT_ERROR_CONTEXT_LOST || status == FATRT_ERROR_SHUT_DOWN;
}

static inline bool mgpu_check_cleanup(const char *call, fatrt_status status) {
    return !is_gone(status) && mgpu_check(call, status);
}

/* The model spares a call for each use, and the loader keeps room for so few bytes in a library
 * that is opened late. */
#define MGPU_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* A thread that has chosen no device follows the latest choice of any, so that MLIR's worker
 * threads go with the thread that gives them work. */
extern _Atomic uint64_t process_context;
extern MGPU_THREAD_LOCAL fatrt_context thread_context;

/* What default_context gives, or the null handle if it would have to choose. */
static inline fatrt_context chosen_context(void) {
    return thread_context.id ? thread_context : (fatrt_context){process_context};
}

/* The primary context of this thread's device. */
fatrt_status default_context(fatrt_context *context);

/* A call of the runtime's in which we use its backend, for what its public API lacks. */
struct driver_call {
    struct call call;
    fatrt_context context;
};

/* Checks that the context is alive, and makes it current. Only after FATRT_OK must it be ended. */
fatrt_status driver_call_begin(struct driver_call *driver, const char *call, fatrt_context context);

/* Fails if `code` is an error. `doing` completes "cannot ...". */
bool driver_call_end(struct driver_call *driver, vendor_code code, const char *doing);

#endif
