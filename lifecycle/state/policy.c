/* The policy: decides what a call does when its context is not alive. */
#include "lifecycle/state/policy.h"

#include "util/span.h"

fatrt_status policy_status(struct context_state state, enum action action, bool in_teardown_scope) {
    bool release = action == ACTION_RELEASE;
    bool wait = action == ACTION_WAIT;
    if (state.forked)
        return release ? FATRT_OK : FATRT_ERROR_FORKED;
    if (state.poisoned)
        return release && in_teardown_scope ? FATRT_OK : FATRT_ERROR_FAULT;
    /* Work that a reset cut off never finished, but cleanup code has nothing left to wait for. */
    bool wait_is_over = state.drained || (state.lost && in_teardown_scope);
    if (release || (wait && wait_is_over))
        return FATRT_OK;
    return state.shut_down ? FATRT_ERROR_SHUT_DOWN : FATRT_ERROR_CONTEXT_LOST;
}

bool is_sticky(int vendor_code) {
    static const int codes[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i] == vendor_code)
            return true;
    return false;
}
