/* What every call shares: its device, its way to the driver, and what becomes of a failure. */
#ifndef TOOLS_MLIR_MGPU_CALL_H
#define TOOLS_MLIR_MGPU_CALL_H

#include "tools/mlir/vendor.h"

/* Prints the message and ends the process, unless FATRT_MLIR_ERRORS=continue. Returns false. */
bool mgpu_fail(const char *call, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));

/* Whether the status is FATRT_OK; else it fails with the runtime's message. */
static inline bool mgpu_check(const char *call, fatrt_status status) {
    return status == FATRT_OK || mgpu_fail(call, "%s", fatrt_error_message());
}

/* For a release or a wait, which has nothing to say about a context that is gone. */
static inline bool is_gone(fatrt_status status) {
    return status == FATRT_ERROR_CONTEXT_LOST || status == FATRT_ERROR_SHUT_DOWN;
}

static inline bool mgpu_check_cleanup(const char *call, fatrt_status status) {
    return !is_gone(status) && mgpu_check(call, status);
}

/* Writes one line if FATRT_LOG asks for warnings. */
void mgpu_warn(const char *message);

/* The primary context of this thread's device. */
fatrt_status default_context(fatrt_context *context);

/* A stretch of direct driver calls. */
struct visit {
    const char *call;
    fatrt_context context;
    struct native_context *previous;
};

/* Has the tracker admit new work in the context, and makes that current. */
fatrt_status visit_begin(struct visit *visit, const char *call, fatrt_context context);

/* Fails if `code` is an error. `doing` completes "cannot ...". */
bool visit_end(const struct visit *visit, vendor_code code, const char *doing);

#endif
