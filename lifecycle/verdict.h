/* The one place that decides what a call does when its context may be gone. It calls nothing. */
#ifndef LIFECYCLE_VERDICT_H
#define LIFECYCLE_VERDICT_H

#include <fatrt/base.h>

#include <stdbool.h>

enum action {
    ACTION_RELEASE,
    ACTION_WAIT,
    ACTION_WORK
};

/* What is known of a context. All false means that it is alive. */
struct evidence {
    bool forked, poisoned, shut_down, lost;
    bool drained; /* its work had finished when it was shut down */
};

static inline bool evidence_says_alive(struct evidence evidence) {
    return !(evidence.forked | evidence.poisoned | evidence.shut_down | evidence.lost);
}

/* The status of a call that must not reach the driver. FATRT_OK means that it is excused. */
fatrt_status verdict(struct evidence evidence, enum action action, bool in_teardown_scope);

/* Whether a vendor's code means that a kernel has faulted and the device is unusable. */
bool is_sticky(int vendor_code);

#endif
