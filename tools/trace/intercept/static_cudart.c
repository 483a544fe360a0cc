/* Recognizes a static cudart. */
#include "tools/trace/intercept/static_cudart.h"

#include "tools/trace/output/summary.h"

#include <errno.h>

static atomic_bool looked_up;

void static_cudart_note_lookup(const struct traced_call *call) {
    static PER_THREAD uintptr_t last_start, last_end;
    struct loaded_object file;
    uintptr_t caller = (uintptr_t)call->caller;
    looked_up = true;
    if ((caller >= last_start && caller < last_end) || !object_holding(caller, &file))
        return;
    int saved_errno = errno;
    last_start = file.start;
    last_end = file.end;
    if (!is_vendor_file(file.path) && !object_is_preload(&file))
        summary_add_blind_spot(
            "if %s has a static cudart, as it seems to: its registration, and any call after its "
            "shutdown at exit. Link with -cudart shared to see those",
            path_basename(file.path));
    errno = saved_errno;
}

bool static_cudart_is_possible(void) {
    return looked_up;
}

bool static_cudart_may_have_made(const struct traced_call *call) {
    struct loaded_object caller;
    return looked_up && call->fetched && object_holding((uintptr_t)call->caller, &caller) &&
           !is_vendor_file(caller.path);
}
