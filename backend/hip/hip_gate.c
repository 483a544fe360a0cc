/* Keeps our calls that visit HIP's list of streams apart from our destructions of streams. */
#include "backend/hip/hip_gate.h"

#include "backend/hip/hip_driver.h"
#include "util/process/deadline.h"

#include <stdatomic.h>

/* On HIP 6.0 even an idle stream's destruction waits for a kernel that shares its hardware queue,
 * and the call at the gate may be the one that ends that kernel. The limit also covers a thread
 * that never opens the gate, because it was cancelled or a signal handler called exit. */
#define LONGEST_CLOSURE (1000 * MILLISECOND)

/* Each side writes its own variable before it reads the other's, so one of them sees the other. */
static atomic_uint calls;
static _Atomic int64_t closed_until; /* 0 while the gate is open */

/* A version before 7 counts as affected unless it has been seen to work. */
bool hip_gate_is_needed(void) {
    uint32_t version = hip_version;
    return (version >= HIP_RELEASE(5, 3) && version < HIP_RELEASE(6, 1)) ||
           (version >= HIP_RELEASE(6, 2) && version < HIP_RELEASE(7, 0));
}

void hip_gate_enter(void) {
    if (!hip_gate_is_needed())
        return;
    calls++;
    for (unsigned pauses = 0; closed_until && pause_before(closed_until, &pauses);) {
    }
}

vendor_code hip_gate_leave(vendor_code code) {
    if (hip_gate_is_needed())
        calls--;
    return code;
}

bool hip_gate_try_close(void) {
    int64_t open = 0;
    if (!atomic_compare_exchange_strong(&closed_until, &open, clock_now() + LONGEST_CLOSURE))
        return false;
    if (calls == 0)
        return true;
    hip_gate_open();
    return false;
}

void hip_gate_open(void) {
    closed_until = 0;
}
