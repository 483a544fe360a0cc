/* Drains a context: waits, with a time limit, for all its work, including work that fatrt did not
 * queue. */
#ifndef LIFECYCLE_SHUTDOWN_DRAIN_H
#define LIFECYCLE_SHUTDOWN_DRAIN_H

#include "lifecycle/state/tracker.h"

/* Returns VENDOR_NOT_READY if work is still running at `deadline`, or if the driver does not
 * answer. Only one thread at a time may call the functions in this header. */
vendor_code drain_until(const struct generation *generation, enum drain_scope scope,
                        int64_t deadline);

/* Joins the sync thread that a drain may have left running, with no time limit. It runs our code,
 * so it must end before that is unloaded. */
void drain_join_thread(struct context *context);

/* The same for a thread that was started, with a time limit. */
bool drain_thread_ends_by(struct context *context, int64_t deadline);

#endif
