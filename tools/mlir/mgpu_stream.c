/* Streams and events. */
#include "tools/mlir/object_table.h"
#include "util/blob.h"
#include "util/process/log.h"

#include <pthread.h>
#include <stdatomic.h>

#define NO_CONTEXT ((fatrt_context){0})

/* MLIR 22's async lowering hands on a stream as its own completion event. Each consumer waits for
 * it and destroys it, and we cannot know how many there are. So such a stream is never destroyed,
 * but serves again once it is idle; a late consumer then waits for more than it needs, which is
 * safe. */
struct pooled {
    struct object stream;
    bool is_free;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct blob pool;

/* False if the stream is not in the pool, and may not or cannot be added. */
static bool give_to_pool(const struct object *stream, bool may_add) {
    struct pooled *slot = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; (slot = blob_item(&pool, i, sizeof *slot)) && slot->stream.id != stream->id;
         i++) {
    }
    if (!slot && may_add)
        slot = blob_add_item(&pool, sizeof *slot);
    if (slot)
        *slot = (struct pooled){*stream, true};
    pthread_mutex_unlock(&lock);
    return slot;
}

/* Takes the next free stream of the context, from `*index` on. */
static bool take_from_pool(fatrt_context context, size_t *index, struct object *stream) {
    struct pooled *slot = NULL;
    pthread_mutex_lock(&lock);
    while ((slot = blob_item(&pool, (*index)++, sizeof *slot)) &&
           !(slot->is_free && slot->stream.context.id == context.id)) {
    }
    if (slot) {
        slot->is_free = false;
        *stream = slot->stream;
    }
    pthread_mutex_unlock(&lock);
    return slot;
}

bool stream_context(const char *call, mgpu_stream stream, fatrt_context *context) {
    struct object found;
    if (!object_find(OBJECT_STREAM, stream, &found))
        return mgpu_check(call, default_context(context));
    *context = found.context;
    return mgpu_check(call, object_check(&found));
}

bool driver_call_on_stream(struct driver_call *driver, const char *call, mgpu_stream stream) {
    fatrt_context context;
    return stream_context(call, stream, &context) &&
           mgpu_check(call, driver_call_begin(driver, call, context));
}

mgpu_stream mgpuStreamCreate(void) {
    fatrt_context context;
    struct object stream;
    if (!mgpu_check(__func__, default_context(&context)))
        return NULL;
    for (size_t i = 0; take_from_pool(context, &i, &stream);) {
        fatrt_status status = fatrt_stream_query((fatrt_stream){stream.id});
        if (status == FATRT_OK && object_check(&stream) == FATRT_OK)
            return stream.native;
        if (status == FATRT_ERROR_NOT_READY)
            give_to_pool(&stream, false);
    }
    return object_create(__func__, OBJECT_STREAM, 1, context);
}

void mgpuStreamDestroy(mgpu_stream stream) {
    struct object found;
    if (!is_default_stream(stream) &&
        !(object_find(OBJECT_STREAM, stream, &found) && give_to_pool(&found, false)))
        object_destroy(__func__, OBJECT_STREAM, stream);
}

static void synchronize(const char *call, enum object_kind kind, void *native) {
    struct object object;
    fatrt_status status = object_use(kind, native, NO_CONTEXT, &object);
    if (status == FATRT_OK)
        status = object.kind == OBJECT_STREAM ? fatrt_stream_wait((fatrt_stream){object.id})
                                              : fatrt_event_wait((fatrt_event){object.id});
    mgpu_check_cleanup(call, status);
    object_end_use(&object);
}

void mgpuStreamSynchronize(mgpu_stream stream) {
    synchronize(__func__, OBJECT_STREAM, stream);
}

static bool is_really_a_stream(mgpu_event event, struct object *stream) {
    static atomic_bool has_warned;
    if (!object_find(OBJECT_EVENT, event, stream) || stream->kind != OBJECT_STREAM)
        return false;
    if (!atomic_exchange(&has_warned, true))
        log_print(
            FATRT_LOG_WARN,
            "a stream was passed as an event, as MLIR 22's async lowering does; it stands for "
            "the end of its work");
    return true;
}

static fatrt_status wait_for_stream(fatrt_stream waiter, const struct object *stream) {
    fatrt_event end = {0};
    fatrt_status status = object_check(stream);
    if (status == FATRT_OK)
        status = fatrt_event_create(stream->context, 0, &end);
    if (status == FATRT_OK)
        status = fatrt_event_record(end, (fatrt_stream){stream->id});
    if (status == FATRT_OK)
        status = fatrt_stream_wait_event(waiter, end);
    if (status == FATRT_OK)
        return fatrt_event_destroy(end);
    fatrt_teardown_begin(); /* so that the message stays that of the failure */
    fatrt_event_destroy(end);
    fatrt_teardown_end();
    return status;
}

void mgpuStreamWaitEvent(mgpu_stream stream, mgpu_event event) {
    struct object waiter;
    struct object awaited = {0};
    fatrt_status status = object_use(OBJECT_STREAM, stream, NO_CONTEXT, &waiter);
    if (status == FATRT_OK && is_really_a_stream(event, &awaited))
        status = wait_for_stream((fatrt_stream){waiter.id}, &awaited);
    else if (status == FATRT_OK &&
             (status = object_use(OBJECT_EVENT, event, waiter.context, &awaited)) == FATRT_OK)
        status = fatrt_stream_wait_event((fatrt_stream){waiter.id}, (fatrt_event){awaited.id});
    mgpu_check_cleanup(__func__, status);
    object_end_use(&awaited);
    object_end_use(&waiter);
}

mgpu_event mgpuEventCreate(void) {
    fatrt_context context;
    return mgpu_check(__func__, default_context(&context))
               ? object_create(__func__, OBJECT_EVENT, 1, context)
               : NULL;
}

void mgpuEventDestroy(mgpu_event event) {
    struct object stream;
    if (is_really_a_stream(event, &stream))
        give_to_pool(&stream, true);
    else if (event)
        object_destroy(__func__, OBJECT_EVENT, event);
}

void mgpuEventSynchronize(mgpu_event event) {
    struct object stream;
    synchronize(__func__, is_really_a_stream(event, &stream) ? OBJECT_STREAM : OBJECT_EVENT, event);
}

void mgpuEventRecord(mgpu_event event, mgpu_stream stream) {
    struct object marker;
    struct object marked = {0};
    fatrt_context context =
        object_find(OBJECT_STREAM, stream, &marker) ? marker.context : NO_CONTEXT;
    if (mgpu_check(__func__, object_use(OBJECT_EVENT, event, context, &marker)) &&
        mgpu_check(__func__, object_use(OBJECT_STREAM, stream, marker.context, &marked)))
        mgpu_check(__func__,
                   fatrt_event_record((fatrt_event){marker.id}, (fatrt_stream){marked.id}));
    object_end_use(&marked);
    object_end_use(&marker);
}
