/* A shutdown's two passes over everything in the books. Their failures go to the log. */
#ifndef LIFECYCLE_SHUTDOWN_SWEEP_H
#define LIFECYCLE_SHUTDOWN_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* Waits until `deadline` for the work in every context. Marks those that still have some as stuck,
 * and returns false if there is one. `final` says that no more work can come. */
bool sweep_drain(int64_t deadline, bool final);

/* Releases events, streams, buffers, code and contexts, but nothing that a stuck context may be
 * using. No call may be past the gate. With `wait`, the pass was not drained, and waits for its own
 * streams instead. */
void sweep_release(bool wait);

#endif
