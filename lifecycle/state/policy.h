/* The one place that decides what a call does when its context may be gone. It calls nothing. */
#ifndef LIFECYCLE_STATE_POLICY_H
#define LIFECYCLE_STATE_POLICY_H

#include <fatrt/base.h>

#include <stdbool.h>

enum action {
    ACTION_RELEASE,
    ACTION_WAIT,
    ACTION_WORK
};

/* What is known of a context. All false means that it is alive. */
struct context_state {
    bool forked, poisoned, shut_down, lost;
    bool drained; /* its work had finished when it was shut down */
};

static inline bool context_is_alive(struct context_state known) {
    return !(known.forked | known.poisoned | known.shut_down | known.lost);
}

/* The status of a call that must not reach the driver. FATRT_OK means that it is excused. */
fatrt_status policy_status(struct context_state known, enum action action, bool in_teardown_scope);

/* Whether a vendor's code means that a kernel has faulted and the device is unusable. */
bool is_sticky(int vendor_code);

#endif
