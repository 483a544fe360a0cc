/* Works round the versions of HIP that mishandle a call during a graph capture. */
#include "backend/hip/hip_capture.h"

#include "backend/hip/hip_driver.h"
#include "backend/hip/hip_gate.h"
#include "util/process/deadline.h"

bool hip_is_capturing(struct native_stream *stream) {
    int status = HIP_NOT_CAPTURING;
    return stream && hip.hipStreamIsCapturing(stream, &status) == VENDOR_OK &&
           status != HIP_NOT_CAPTURING;
}

vendor_code hip_check_capture(const struct native_launch *launch) {
    bool cooperative = launch->request->flags & FATRT_LAUNCH_COOPERATIVE;
    if (hip_version >= (cooperative ? HIP_RELEASE(7, 0) : HIP_RELEASE(5, 6)) ||
        !hip_is_capturing(launch->stream))
        return VENDOR_OK;
    return cooperative ? HIP_LIMIT_CAPTURED_COOPERATIVE : HIP_LIMIT_CAPTURED_LAUNCH;
}

/* Before 6.1, HIP ignores the relaxed mode when it decides whether to refuse a wait. It does not
 * refuse to record an event or to query one. */
static bool ignored_relaxed_mode(vendor_code code) {
    return code == HIP_CAPTURE_UNSUPPORTED && hip_version < HIP_RELEASE(6, 1);
}

static vendor_code poll_event(struct native_event *event) {
    vendor_code code = VENDOR_OK;
    unsigned pauses = 0;
    while ((code = hip.hipEventQuery(event)) == VENDOR_NOT_READY)
        pause_before(INT64_MAX, &pauses);
    return code;
}

vendor_code hip_event_wait(struct native_event *event, bool block) {
    if (!block)
        return hip.hipEventQuery(event);
    vendor_code code = hip.hipEventSynchronize(event);
    return ignored_relaxed_mode(code) ? poll_event(event) : code;
}

static vendor_code wait_or_query(struct native_stream *stream, bool block) {
    return block ? hip.hipStreamSynchronize(stream) : hip.hipStreamQuery(stream);
}

/* A query cannot be answered with an event, since a new one is never complete at once. */
vendor_code hip_stream_wait(struct native_stream *stream, bool block) {
    struct native_event *event = NULL;
    vendor_code code = is_default_stream(stream) ? HIP_GATED(wait_or_query(stream, block))
                                                 : wait_or_query(stream, block);
    if (!ignored_relaxed_mode(code) || hip_is_capturing(stream))
        return code;
    if (!block)
        return HIP_LIMIT_QUERY_IN_CAPTURE;
    code = hip.hipEventCreateWithFlags(&event, HIP_EVENT_NO_TIMING);
    if (code)
        return code;
    code = HIP_GATED(hip.hipEventRecord(event, stream));
    if (!code)
        code = poll_event(event);
    hip.hipEventDestroy(event);
    return code;
}
