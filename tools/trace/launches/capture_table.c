/* Records the graph captures that are in progress. */
#include "tools/trace/launches/capture_table.h"

#include "util/process/lock.h"

enum {
    STATUS_NONE,
    STATUS_ACTIVE,
    STATUS_INVALIDATED
};

HOT_DATA _Atomic unsigned capture_count;
static struct capture captures[MAX_CAPTURES];

static int status_of(const struct runtime *runtime, cuda_stream stream) {
    int (*ask)(cuda_stream, int *) =
        runtime->api == API_HIP ? runtime->hipStreamIsCapturing : runtime->cuStreamIsCapturing;
    int status = STATUS_NONE;
    return stream && ask && ask(stream, &status) == VENDOR_OK ? status : STATUS_NONE;
}

bool stream_is_capturing(const struct runtime *runtime, cuda_stream stream) {
    return status_of(runtime, stream) != STATUS_NONE;
}

static bool is_of(const struct capture *capture, const struct traced_call *call) {
    return capture->runtime && capture->stream == traced_call_real_stream(call) &&
           (capture->stream != PER_THREAD_STREAM || pthread_equal(capture->thread, pthread_self()));
}

static void note_begin(const struct traced_call *call) {
    struct capture capture = {call->route.runtime, traced_call_real_stream(call), pthread_self(),
                              traced_call_site(call, true), false};
    size_t i = 0;
    state_lock();
    while (i < MAX_CAPTURES && captures[i].runtime)
        i++;
    if (i < MAX_CAPTURES)
        captures[i] = capture;
    capture_count++;
    state_unlock();
}

static void note_end(const struct traced_call *call) {
    size_t i = 0;
    state_lock();
    while (i < MAX_CAPTURES && !is_of(&captures[i], call))
        i++;
    if (i < MAX_CAPTURES)
        captures[i].runtime = NULL;
    capture_count -= capture_count && (i < MAX_CAPTURES || call->code == VENDOR_OK);
    state_unlock();
}

void capture_table_note(const struct traced_call *call) {
    if (call->request.ordering == ORDER_END_CAPTURE)
        note_end(call);
    else if (call->code == VENDOR_OK)
        note_begin(call);
}

/* A query would clear HIP's last error, and cannot name another thread's default stream. There the
 * call's own error has to do. */
static bool has_invalidated(const struct traced_call *call, const struct capture *capture) {
    if (call->request.ordering == ORDER_END_CAPTURE)
        return is_of(capture, call) && is_capture_error(call->code);
    if (capture->runtime->api == API_HIP ||
        (capture->stream == PER_THREAD_STREAM && !pthread_equal(capture->thread, pthread_self())))
        return is_capture_error(call->code);
    return status_of(capture->runtime, capture->stream) == STATUS_INVALIDATED;
}

bool capture_table_find_invalidated(const struct traced_call *call, struct capture *capture) {
    for (size_t i = 0; capture_count && i < MAX_CAPTURES; i++) {
        state_lock();
        *capture = captures[i];
        state_unlock();
        if (!capture->runtime || capture->is_invalidated || !has_invalidated(call, capture))
            continue;
        state_lock();
        captures[i].is_invalidated = true;
        state_unlock();
        return true;
    }
    *capture = (struct capture){0};
    return false;
}

bool capture_table_has_invalidated(void) {
    bool has = false;
    state_lock();
    for (size_t i = 0; i < MAX_CAPTURES; i++)
        has |= captures[i].runtime && captures[i].is_invalidated;
    state_unlock();
    return has;
}

void capture_table_clear(void) {
    memset(captures, 0, sizeof captures);
    capture_count = 0;
}
