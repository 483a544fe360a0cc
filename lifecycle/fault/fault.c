/* Reports kernel faults to the program, and owns the pages where failed assertions are recorded. */
#include "lifecycle/fault/fault.h"

#include "lifecycle/api/callback.h"
#include "lifecycle/core/error.h"
#include "lifecycle/shutdown/process.h"
#include "util/process/deadline.h"
#include "util/process/log.h"
#include "util/write_signals.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(FATRT_ASSERT_REVISION == FATRT_ABI_REVISION, "the cache key covers the record");
_Static_assert(sizeof(struct fault_page) <= FAULT_PAGE_SIZE, "it fits in its page");

/* Read without the state lock, also by a signal handler. */
static struct fault_page *_Atomic pages;

/* The page of a context that has been destroyed, so that their number stays small. */
static struct fault_page *unused_page(const struct device *device) {
    struct fault_page *page = pages;
    while (page &&
           (page->device != device || page->context->primary || !page->context->current->lost))
        page = page->next;
    return page;
}

static struct fault_page *new_page(struct device *device) {
    struct fault_page *page =
        mmap(NULL, FAULT_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return NULL;
    page->device = device;
    page->next = pages;
    return pages = page;
}

struct fault_page *fault_page_of(struct context *context) {
    state_lock();
    if (!context->fault_page)
        context->fault_page = unused_page(context->device);
    if (!context->fault_page)
        context->fault_page = new_page(context->device);
    if (context->fault_page)
        context->fault_page->context = context;
    struct fault_page *page = context->fault_page;
    state_unlock();
    return page;
}

static bool take_record(const struct device *device, struct fatrt_assert_record *record) {
    for (const struct fault_page *page = pages; page; page = page->next)
        if (page->device->fault == device->fault && assert_record_take(&page->record, record))
            return true;
    return false;
}

vendor_code fault_after_wait(const struct device *device, vendor_code code) {
    struct fatrt_assert_record record;
    return code == VENDOR_OK && take_record(device, &record) ? VENDOR_ASSERTION_FAILED : code;
}

static fatrt_dim3 as_dim3(const unsigned position[3]) {
    return (fatrt_dim3){position[0], position[1], position[2]};
}

/* `record` is null unless an assertion failed. */
static void describe(const struct device *device, const struct fatrt_assert_record *record,
                     struct text *out) {
    vendor_code code = device->fault->code;
    text_clear(out);
    if (record)
        assert_record_describe(record, false, out);
    else
        text_add(out, "a kernel faulted: %s (%d).", device->driver->ops->error_name(code), code);
    text_add(out, "\nThe process must restart to use device %d again.", device->ordinal);
}

static void run_fault_callbacks(const struct device *device,
                                const struct fatrt_assert_record *record, const char *message) {
    struct text text;
    fatrt_fault fault =
        FATRT_STRUCT(fatrt_fault, .message = message, .backend = device->info.backend,
                     .device = device->ordinal, .vendor_code = device->fault->code);
    if (record) {
        text_clear(&text);
        assert_record_text(record, false, &text);
        fault.line = record->line;
        fault.file = record->file;
        fault.function = assert_record_function(record);
        fault.condition = record->condition;
        fault.text = text.chars;
        fault.block = as_dim3(record->block);
        fault.thread = as_dim3(record->thread);
    }
    callbacks_fault(&fault);
}

fatrt_status fault_report(const char *subject, struct device *device, enum action action,
                          bool in_teardown_scope) {
    struct fatrt_assert_record copy;
    const struct fatrt_assert_record *record = take_record(device, &copy) ? &copy : NULL;
    struct text message;
    describe(device, record, &message);
    /* Finalizers ignore errors, and so do most callers of a release. */
    if (!in_teardown_scope && action != ACTION_RELEASE)
        device->fault->seen = true;
    if (!in_teardown_scope && !atomic_exchange(&device->fault->reported, true))
        run_fault_callbacks(device, record, message.chars);
    return fail_with_code(FATRT_ERROR_FAULT, device->fault->code, subject, "%s", message.chars);
}

static void print_if_unhandled(struct device *device) {
    struct fatrt_assert_record record;
    struct text message;
    bool asserted = take_record(device, &record);
    if ((!asserted && !device->fault->code) || atomic_exchange(&device->fault->seen, true))
        return;
    describe(device, asserted ? &record : NULL, &message);
    log_print_always("unhandled fault: %s", message.chars);
}

static bool may_get_assertion(void) {
    struct fatrt_assert_record record;
    for (const struct fault_page *page = pages; page; page = page->next) {
        const struct driver *driver = page->device->driver;
        if (!driver->forked && !driver->ops->is_synchronous && !page->device->fault->code &&
            !take_record(page->device, &record))
            return true;
    }
    return false;
}

void faults_wait_for_assertion(int64_t deadline) {
    for (unsigned pauses = 0; may_get_assertion() && pause_before(deadline, &pauses);) {
    }
}

void faults_print_unhandled(void) {
    for (size_t i = 0; i < BACKEND_SLOTS; i++) {
        struct driver *driver = tracker.drivers[i];
        for (int ordinal = 0; driver && !driver->forked && ordinal < driver->device_count;
             ordinal++)
            print_if_unhandled(&driver->devices[ordinal]);
    }
}

fatrt_status fatrt_fault_print(int file) {
    fatrt_status status = FATRT_OK;
    int saved_errno = errno;
    for (const struct fault_page *page = pages; page; page = page->next) {
        struct fatrt_assert_record record;
        struct text line;
        if (!assert_record_take(&page->record, &record))
            continue;
        text_clear(&line);
        assert_record_describe(&record, true, &line);
        text_put_string(&line, "\n");
        write_without_signals(file, span_of_string(line.chars));
        status = FATRT_ERROR_FAULT;
    }
    errno = saved_errno;
    return status;
}

void faults_free(void) {
    fatrt_fault_print_on_abort(0);
    for (struct fault_page *next = atomic_exchange(&pages, NULL); next;) {
        struct fault_page *page = next;
        next = page->next;
        munmap(page, FAULT_PAGE_SIZE);
    }
}
