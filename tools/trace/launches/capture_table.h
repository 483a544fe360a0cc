/* Records the graph captures that are in progress. Call these without the state lock. */
#ifndef TOOLS_TRACE_LAUNCHES_CAPTURE_TABLE_H
#define TOOLS_TRACE_LAUNCHES_CAPTURE_TABLE_H

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/traced_call.h"

#include <pthread.h>

struct capture {
    const struct runtime *runtime; /* null for a free place */
    cuda_stream stream;
    pthread_t thread;
    struct call_site begun_by;
    bool is_invalidated;
};

enum {
    MAX_CAPTURES = 32 /* of further ones, only the number is known */
};

extern _Atomic unsigned capture_count;

/* After a call that begins or ends a capture, whatever its result. */
void capture_table_note(const struct traced_call *call);

/* Finds a capture that the failed call has just invalidated, and marks it. If there is none,
 * `capture` is zeroed. */
bool capture_table_find_invalidated(const struct traced_call *call, struct capture *capture);

/* Whether a capture that is in progress has been marked. */
bool capture_table_has_invalidated(void);

bool stream_is_capturing(const struct runtime *runtime, cuda_stream stream);

/* For a forked child. */
void capture_table_clear(void);

/* The codes of CUDA and of HIP for what a capture forbids. */
enum {
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901,
    CAPTURE_UNJOINED = 904,
    CAPTURE_IMPLICIT = 906,
    CAPTURE_WRONG_THREAD = 908
};

static inline bool is_capture_error(vendor_code code) {
    return code >= CAPTURE_UNSUPPORTED && code <= CAPTURE_WRONG_THREAD;
}

#endif
