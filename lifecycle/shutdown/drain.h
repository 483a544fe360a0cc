/* Waiting a bounded time for all the work in a context, fatrt's or not. */
#ifndef LIFECYCLE_SHUTDOWN_DRAIN_H
#define LIFECYCLE_SHUTDOWN_DRAIN_H

#include "lifecycle/state/tracker.h"

/* VENDOR_NOT_READY if work is still running at `deadline`. One thread at a time may call these. */
vendor_code drain_until(const struct generation *generation, int64_t deadline);

/* Waits without a limit for the thread that a drain may have left behind, whose code is ours. */
void drain_abandon(struct context *context);

#endif
