/* The two passes that a shutdown makes over the tracker: it waits for running work, then releases
 * everything. Failures are logged. */
#ifndef LIFECYCLE_SHUTDOWN_SWEEP_H
#define LIFECYCLE_SHUTDOWN_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* Waits until `deadline` for the work in every context. Sets `drain_timed_out` on those that are
 * still busy, and returns false if there is one. `final` means that no more work can be queued. */
bool sweep_drain(int64_t deadline, bool final);

/* Releases events, streams, buffers, code and contexts, except what a busy context may be using. No
 * call may hold PIN_DRIVER_ACCESS. Set `wait` if sweep_drain has not run: each stream is then
 * synchronized before it is destroyed. */
void sweep_release(bool wait);

/* Joins each sync thread that the driver's own exit handler could crash. One that only polls gets
 * two seconds, since HIP's first query of the default stream compiles code. One that waits for
 * running work is joined only if the driver waits at exit too. */
void sweep_join_threads_at_exit(void);

#endif
