/* Keeps our calls that visit HIP's list of streams apart from our destructions of streams.
 *
 * HIP 6.3 visits the streams without a reference in any call on the default stream, and HIP 6.0
 * visits them without a lock when it queues work on a blocking stream too. Both crash if another
 * thread deletes one meanwhile. A call that waits for the device, as hipFree does, holds a
 * reference to each stream, so it would delete a destroyed one at a time that we do not control. */
#ifndef BACKEND_HIP_HIP_GATE_H
#define BACKEND_HIP_HIP_GATE_H

#include "backend/backend.h"

bool hip_gate_is_needed(void);

/* Makes such a call, once a destruction that is under way has ended. */
#define HIP_GATED(call) (hip_gate_enter(), hip_gate_leave(call))
void hip_gate_enter(void);
vendor_code hip_gate_leave(vendor_code code);

/* These surround a destruction. A gated call may wait for a kernel that never ends, so closing does
 * not wait: it fails while such a call or another destruction is under way. */
bool hip_gate_try_close(void);
void hip_gate_open(void);

#endif
