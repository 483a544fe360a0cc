/* Reports kernel faults to the program, and owns the pages where failed assertions are recorded. */
#ifndef LIFECYCLE_FAULT_FAULT_H
#define LIFECYCLE_FAULT_FAULT_H

#include "lifecycle/fault/assert_record.h"
#include "lifecycle/state/tracker.h"

enum {
    FAULT_PAGE_SIZE = 4096
};

/* Holds a context's assertion record. We map the page ourselves, because a reset would free memory
 * that came from the driver. */
struct fault_page {
    struct fatrt_assert_record record;
    struct fault_page *next;
    struct device *device;
    const struct context *context; /* under the state lock */
};

/* Returns the context's page, which is mapped on first use, or null if that fails. Call without the
 * state lock. */
struct fault_page *fault_page_of(struct context *context);

/* The result of a wait: the driver's code, or VENDOR_ASSERTION_FAILED if the driver reported
 * success although an assertion has failed. */
vendor_code fault_after_wait(const struct device *device, vendor_code code);

/* Fails a call with the device's first fault. Outside a teardown scope, the first such call also
 * runs the program's fault callbacks. */
fatrt_status fault_report(const char *subject, struct device *device, enum action action,
                          bool in_teardown_scope);

/* Gives kernels that have assertions until `deadline` to fail one. It calls no driver. */
void faults_wait_for_assertion(int64_t deadline);

/* Prints each fault that no call has reported to the program. */
void faults_print_unhandled(void);

void faults_free(void);

#endif
