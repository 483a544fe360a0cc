/* What every call shares: its device, its way to the driver, and what becomes of a failure. */
#include "tools/mlir/mgpu_call.h"

#include "util/process/environment.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread that has chosen no device follows the latest choice of any, so that MLIR's worker
 * threads go with the thread that gives them work. */
static _Atomic uint64_t process_context;
static _Thread_local fatrt_context thread_context;

static bool variable_is_one_of(const char *name, const char *const *words, size_t count) {
    return environment_match(environment_value(name), words, count) >= 0;
}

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

void mgpu_warn(const char *message) {
    static const char *const levels[] = {"warn", "info", "debug"};
    if (variable_is_one_of("FATRT_LOG", levels, COUNT_OF(levels)))
        fprintf(stderr, "fatrt warn: %s\n", message);
}

fatrt_status default_context(fatrt_context *context) {
    *context = thread_context.id ? thread_context : (fatrt_context){process_context};
    if (context->id)
        return FATRT_OK;
    uint64_t none = 0;
    fatrt_status status = fatrt_context_primary(vendor->id, 0, context);
    atomic_compare_exchange_strong(&process_context, &none, context->id);
    return status;
}

void mgpuSetDefaultDevice(int32_t device) {
    fatrt_context context;
    if (!mgpu_check(__func__, fatrt_context_primary(vendor->id, device, &context)))
        return;
    thread_context = context;
    process_context = context.id;
}

/* The runtime has started the driver, so our copy of the backend only finds its entry points and
 * devices. */
__attribute__((noinline)) static bool start_backend(void) {
    struct start_report report = {0};
    if (vendor->start(&report) != START_OK)
        return false;
    for (int i = 0; i < report.device_count; i++)
        vendor->describe(i, &(fatrt_device_info){0}, &(struct target){0});
    return true;
}

fatrt_status visit_begin(struct visit *visit, const char *call, fatrt_context context) {
    static atomic_bool started;
    void *native = NULL;
    *visit = (struct visit){call, context, NULL};
    fatrt_status status = fatrt_context_native(context, &native);
    if (status != FATRT_OK)
        return status;
    if (!started)
        started = start_backend();
    vendor_code code =
        started ? vendor->context_push(native, &visit->previous) : VENDOR_NOT_INITIALIZED;
    if (code == VENDOR_OK)
        return FATRT_OK;
    mgpu_fail(call, "cannot make the context current: error %d.", code);
    return FATRT_ERROR_DRIVER;
}

bool visit_end(const struct visit *visit, vendor_code code, const char *doing) {
    vendor->context_pop(visit->previous);
    if (code == VENDOR_OK)
        return true;
    /* After a fault any call fails, and the tracker can say what the fault was. */
    if (code >= 700 && code != VENDOR_ALREADY_REGISTERED &&
        fatrt_context_wait(visit->context) == FATRT_ERROR_FAULT)
        return mgpu_check(visit->call, FATRT_ERROR_FAULT);
    return mgpu_fail(visit->call, "cannot %s: %s (%d).", doing, vendor->error_name(code), code);
}
