/* The fake driver's streams and events. Work takes effect at once; only the time for
 * which it keeps a stream busy is modelled. */
#include "tests/fake/fake.h"

#include "util/process/deadline.h"

static bool is_default(cuda_stream stream) {
    return (uintptr_t)stream <= 2;
}

int fake_check_stream(cuda_stream stream) {
    if (is_default(stream))
        return fake_current() ? fake_fault(fake_current()) : 201;
    if (stream->object.dead && fake_is_hip)
        return fake_check(&stream->object, 709);
    if (stream->object.dead)
        fake_crash("a stream that no longer exists was used");
    return fake_fault(stream->object.context);
}

static int64_t busy_until(cuda_stream stream) {
    return is_default(stream) ? fake_current()->default_busy_until : stream->object.busy_until;
}

static void keep_busy(cuda_stream stream, int64_t until) {
    cuda_context context = is_default(stream) ? fake_current() : stream->object.context;
    context->busy_until = later(context->busy_until, until);
    if (is_default(stream) || !stream->non_blocking)
        context->default_busy_until = later(context->default_busy_until, until);
    if (!is_default(stream))
        stream->object.busy_until = later(stream->object.busy_until, until);
}

int fake_submit(const struct work *work, cuda_stream stream) {
    int code = fake_check_stream(stream);
    struct object *module = &work->function->module->object;
    if (code || (code = fake_check(module, 400)))
        return code;
    if (module->context != (is_default(stream) ? fake_current() : stream->object.context))
        return 400;
    if (fake_capture_of(stream))
        return fake_add_node(stream, &(struct node){NODE_LAUNCH, .work = *work});
    uint32_t milliseconds = fake_run(work);
    if (work->function->loaded_at > clock_now())
        keep_busy(stream, work->function->loaded_at);
    if (milliseconds)
        keep_busy(stream, later(busy_until(stream), clock_now()) + milliseconds * MILLISECOND);
    return 0;
}

int cuStreamCreate(cuda_stream *stream, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    *stream = fake_new(FAKE_STREAM, sizeof **stream, fake_current());
    (*stream)->non_blocking = flags & CUDA_STREAM_NON_BLOCKING;
    fake_control.blocking_streams += !(*stream)->non_blocking;
    return 0;
}

int cuStreamDestroy_v2(cuda_stream stream) {
    ENTER(IS_RELEASE | CRASHES_FORKED);
    int code = is_default(stream) ? 400 : fake_check_stream(stream);
    if (code)
        return code;
    fake_release(&stream->object);
    return entry.injected;
}

static int finish(int64_t time, bool block) {
    if (block && clock_now() < time)
        fake_wait_until(time);
    return clock_now() < time ? 600 : 0;
}

static int finish_stream(cuda_stream stream, bool block) {
    ENTER(RUINS_CAPTURE);
    int code = fake_check_stream(stream);
    if (!code && fake_capture_of(stream)) {
        fake_capture_of(stream)->ruined = true;
        return 900;
    }
    return code ? code : finish(busy_until(stream), block);
}

int cuStreamSynchronize(cuda_stream stream) {
    return finish_stream(stream, true);
}

int cuStreamQuery(cuda_stream stream) {
    return finish_stream(stream, false);
}

int cuStreamWaitEvent(cuda_stream stream, cuda_event event, unsigned flags) {
    ENTER(WORKS_FORKED);
    int code = flags ? 1 : fake_check_stream(stream);
    if (code || (code = fake_check(&event->object, 709)))
        return code;
    fake_join_capture(stream, event);
    keep_busy(stream, event->object.busy_until);
    return 0;
}

int cuEventCreate(cuda_event *event, unsigned flags) {
    ENTER(NEEDS_CONTEXT);
    *event = fake_new(FAKE_EVENT, sizeof **event, fake_current());
    (*event)->timing = !(flags & CUDA_EVENT_NO_TIMING);
    return 0;
}

int cuEventDestroy_v2(cuda_event event) {
    ENTER(IS_RELEASE | WORKS_FORKED);
    int code = fake_check(&event->object, 709);
    if (code)
        return code;
    fake_release(&event->object);
    return entry.injected;
}

static int record(cuda_event event, int64_t time) {
    event->object.busy_until = later(time, clock_now());
    event->recorded = true;
    return fake_check(&event->object, 709);
}

int cuEventRecord(cuda_event event, cuda_stream stream) {
    ENTER(NEEDS_DRIVER);
    int code = fake_check_stream(stream);
    if (code)
        return code;
    event->capture = fake_capture_of(stream);
    event->recorded_on = stream;
    return record(event, busy_until(stream));
}

int cuCtxRecordEvent(cuda_context context, cuda_event event) {
    ENTER(NEEDS_DRIVER);
    if (fake_control.version < 12050)
        return 801;
    return fake_ruin_captures(true) ? 900 : record(event, context->busy_until);
}

static int finish_event(cuda_event event, bool block) {
    ENTER(WORKS_FORKED);
    int code = event->object.kind == FAKE_EVENT ? fake_check(&event->object, 709) : 709;
    return code ? code : finish(event->object.busy_until, block);
}

int cuEventSynchronize(cuda_event event) {
    return finish_event(event, true);
}

int cuEventQuery(cuda_event event) {
    return finish_event(event, false);
}

int cuEventElapsedTime(float *milliseconds, cuda_event start, cuda_event end) {
    ENTER(NEEDS_DRIVER);
    if (!start->timing || !end->timing || !start->recorded || !end->recorded)
        return 400;
    int code = finish(later(start->object.busy_until, end->object.busy_until), false);
    if (code == 0)
        *milliseconds = (float)(end->object.busy_until - start->object.busy_until) / 1e6F;
    return code;
}

/* Nothing here runs later, so the write is lost if the stream is busy. */
int cuStreamWriteValue32_v2(cuda_stream stream, cuda_address address, uint32_t value,
                            unsigned flags) {
    ENTER(NEEDS_DRIVER);
    int code = flags ? 1 : fake_check_stream(stream);
    if (fake_capture_of(stream))
        fake_crash("a write of a value was captured");
    if (!code && busy_until(stream) <= clock_now())
        *(uint32_t *)address = value;
    return code;
}
