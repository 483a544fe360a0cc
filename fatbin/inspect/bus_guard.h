/* Handles the SIGBUS that comes from reading a mapped file which has been cut short. */
#ifndef FATBIN_INSPECT_BUS_GUARD_H
#define FATBIN_INSPECT_BUS_GUARD_H

#include "util/list.h"
#include "util/span.h"

#include <stdatomic.h>

struct bus_guard {
    struct list node;
    struct span mapping;
    atomic_bool has_faulted;
};

/* Between these calls, a page that the file no longer has reads as zeros, and sets `has_faulted`.
 * The handler is installed only while some mapping is guarded, and passes any other SIGBUS on. */
void bus_guard_begin(struct bus_guard *guard, struct span mapping);
void bus_guard_end(struct bus_guard *guard);

#endif
