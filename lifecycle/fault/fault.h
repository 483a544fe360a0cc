/* Faults: the records that failed assertions leave, and telling the program. */
#ifndef LIFECYCLE_FAULT_FAULT_H
#define LIFECYCLE_FAULT_FAULT_H

#include "lifecycle/fault/assert_record.h"
#include "lifecycle/state/tracker.h"

enum {
    FAULT_PAGE_SIZE = 4096
};

/* A context's record, in a page of our own: memory from the driver would go with a reset. */
struct fault_page {
    struct fatrt_assert_record record;
    struct fault_page *next;
    struct device *device;
};

/* The context's page, made now if need be. Null if that fails. Call without the lock. */
struct fault_page *fault_page_of(struct context *context);

/* What a wait should answer: the driver's code, or a fault if it said that all is well although an
 * assertion has failed. */
vendor_code fault_after_wait(const struct device *device, vendor_code code);

/* Fails a call with the device's first fault. Outside a teardown scope, the first such call also
 * runs the program's fault callbacks. */
fatrt_status fault_report(const char *subject, struct device *device, enum action action,
                          bool in_teardown_scope);

/* For a backend on which a trap ends in abort(). It does what fatrt_fault_print_on_abort(1) does,
 * unless the program has called that function itself. */
void faults_expect_abort(void);

/* Prints each fault that the program has not been told of. */
void faults_print_unseen(void);

void faults_free(void);

#endif
