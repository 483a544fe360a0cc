/* The policy: decides what a call does when its context is not alive. */
#ifndef LIFECYCLE_STATE_POLICY_H
#define LIFECYCLE_STATE_POLICY_H

#include <fatrt/base.h>

#include <stdbool.h>

enum action {
    ACTION_RELEASE,
    ACTION_WAIT,
    ACTION_WORK
};

/* What is known about a context. It is alive if none of the first four is set. `poisoned` means
 * that a kernel has faulted, and `lost` that the context was reset or destroyed. */
struct context_state {
    bool forked, poisoned, shut_down, lost;
    bool drained; /* its work had finished when it was shut down */
};

static inline bool context_is_alive(struct context_state state) {
    return !(state.forked | state.poisoned | state.shut_down | state.lost);
}

/* The status of a call whose context is not alive. FATRT_OK means that the call is skipped: it
 * succeeds without calling the driver. */
fatrt_status policy_status(struct context_state state, enum action action, bool in_teardown_scope);

/* Whether a vendor's code means that a kernel has faulted and the device is unusable. */
bool is_sticky(int vendor_code);

#endif
