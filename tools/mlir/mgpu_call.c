/* What every call shares: its device, its way to the driver, and what becomes of a failure. */
#include "tools/mlir/mgpu_call.h"

#include "util/process/environment.h"
#include "util/process/log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Atomic uint64_t process_context;
MGPU_THREAD_LOCAL fatrt_context thread_context;

bool mgpu_fail(const char *call, const char *format, ...) {
    static atomic_bool ending;
    struct text message;
    va_list args;
    va_start(args, format);
    text_clear(&message);
    text_add_va(&message, format, args);
    va_end(args);
    int choice =
        environment_match(environment_value("FATRT_MLIR_ERRORS"), &(const char *){"continue"}, 1);
    bool goes_on = choice >= 0;
    if (choice == ENVIRONMENT_INVALID)
        text_add(&message, "\nFATRT_MLIR_ERRORS cannot be read: its only value is continue.");
    while (!goes_on && atomic_exchange(&ending, true))
        pause();
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", call, message.chars);
    if (goes_on)
        return false;
    /* Not exit: this may be a worker thread, or an exit handler already. */
    fflush(NULL);
    _exit(EXIT_FAILURE);
}

bool mgpu_fail_with_runtime_message(const char *call) {
    const char *message = fatrt_error_message();
    const char *rest = after_prefix(message, call);
    rest = rest ? after_prefix(rest, ": ") : NULL;
    return mgpu_fail(call, "%s", rest ? rest : message);
}

fatrt_status default_context(fatrt_context *context) {
    *context = chosen_context();
    if (context->id)
        return FATRT_OK;
    uint64_t none = 0;
    fatrt_status status = fatrt_context_primary(mgpu_backend, 0, context);
    atomic_compare_exchange_strong(&process_context, &none, context->id);
    return status;
}

void mgpuSetDefaultDevice(int32_t device) {
    fatrt_context context;
    if (!mgpu_check(__func__, fatrt_context_primary(mgpu_backend, device, &context)))
        return;
    thread_context = context;
    process_context = context.id;
}

fatrt_status driver_call_begin(struct driver_call *driver, const char *call,
                               fatrt_context context) {
    driver->context = context;
    return fatrt_private_call_begin(&driver->call, call, context);
}

bool driver_call_end(struct driver_call *driver, vendor_code code, const char *doing) {
    return mgpu_check(driver->call.subject, fatrt_private_call_end(&driver->call, code, doing));
}

__attribute__((constructor)) static void fatrt_set_up_log(void) {
    log_set_up(NULL);
}
