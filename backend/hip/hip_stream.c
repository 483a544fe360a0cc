/* Creates and destroys streams, and keeps as a spare one that cannot be destroyed safely yet.
 *
 * Busy threads may never let the gate close, so a spare is reused as the next new stream. Nor does
 * another call destroy it in passing, since on HIP 6.0 that could wait for an unrelated kernel. */
#include "backend/hip/hip_stream.h"

#include "backend/hip/hip_capture.h"
#include "backend/hip/hip_driver.h"
#include "backend/hip/hip_gate.h"
#include "util/list.h"
#include "util/process/lock.h"

#include <limits.h>
#include <stdlib.h>

/* In place of the flags of a stream that the program made. It may have a priority or a mask of
 * compute units, so it is never reused, and the next destruction that can run takes it along. */
#define ADOPTED UINT_MAX

struct stream_record {
    struct list link;
    struct native_stream *stream;
    int device;
    unsigned flags;
};

/* Both are under the state lock. */
static struct list in_use = LIST_EMPTY(in_use), spares = LIST_EMPTY(spares);

typedef bool record_test(const struct stream_record *record, const struct stream_record *wanted);

static bool same_stream(const struct stream_record *record, const struct stream_record *wanted) {
    return record->stream == wanted->stream;
}

static bool same_device(const struct stream_record *record, const struct stream_record *wanted) {
    return record->device == wanted->device;
}

static bool same_kind(const struct stream_record *record, const struct stream_record *wanted) {
    return same_device(record, wanted) && record->flags == wanted->flags;
}

/* Unlinks and returns the first record that matches, or null. */
static struct stream_record *take(struct list *list, record_test *matches,
                                  const struct stream_record *wanted) {
    struct stream_record *found = NULL;
    state_lock();
    LIST_EACH (struct stream_record, record, list)
        if (matches(record, wanted)) {
            found = record;
            break;
        }
    if (found)
        list_unlink(&found->link);
    state_unlock();
    return found;
}

/* False if there is no memory for the record. */
static bool add(struct list *list, const struct stream_record *prototype) {
    struct stream_record *record = malloc(sizeof *record);
    if (!record)
        return false;
    *record = *prototype;
    state_lock();
    list_append(list, &record->link);
    state_unlock();
    return true;
}

static void destroy_spares(record_test *matches, const struct stream_record *wanted) {
    for (struct stream_record *spare; (spare = take(&spares, matches, wanted)); free(spare))
        hip_clear_error(hip.hipStreamDestroy(spare->stream));
}

vendor_code hip_stream_create(uint32_t flags, struct native_stream **stream) {
    struct stream_record made = {
        .flags = flags & FATRT_STREAM_NON_BLOCKING ? HIP_STREAM_NON_BLOCKING : 0};
    if (!hip_gate_is_needed())
        return hip.hipStreamCreateWithFlags(stream, made.flags);
    vendor_code code = hip.hipGetDevice(&made.device);
    if (code)
        return code;
    struct stream_record *spare = take(&spares, same_kind, &made);
    if (spare)
        made.stream = spare->stream;
    else
        code = hip.hipStreamCreateWithFlags(&made.stream, made.flags);
    free(spare);
    if (!code)
        add(&in_use, &made); /* without a record it passes for an adopted stream */
    *stream = made.stream;
    return code;
}

/* hipStreamDestroy waits for the stream's work. We make that wait first, so that the gate is closed
 * only briefly and every spare is idle. */
static bool finish_work(struct native_stream *stream) {
    return hip_stream_wait(stream, false) == VENDOR_OK ||
           hip_stream_wait(stream, true) == VENDOR_OK;
}

vendor_code hip_stream_destroy(struct native_stream *stream) {
    if (!hip_gate_is_needed())
        return hip.hipStreamDestroy(stream);
    struct stream_record ending = {.stream = stream, .flags = ADOPTED};
    struct stream_record *made = take(&in_use, same_stream, &ending);
    if (made)
        ending.flags = made->flags;
    free(made);
    /* A destruction ends the stream's capture, which HIP tracks on the calling thread. */
    bool can_keep = !hip_is_capturing(stream) && finish_work(stream) &&
                    hip.hipGetDevice(&ending.device) == VENDOR_OK;
    if (!hip_gate_try_close())
        return can_keep && add(&spares, &ending) ? VENDOR_OK : hip.hipStreamDestroy(stream);
    if (can_keep)
        destroy_spares(same_kind,
                       &(struct stream_record){.device = ending.device, .flags = ADOPTED});
    vendor_code code = hip.hipStreamDestroy(stream);
    hip_gate_open();
    return code;
}

void hip_streams_destroy_spares(int device) {
    destroy_spares(same_device, &(struct stream_record){.device = device});
}

static void forget(struct list *list, int device) {
    for (struct list *node = list->next; node != list;) {
        struct stream_record *record = LIST_ITEM(struct stream_record, link, node);
        node = node->next;
        if (record->device == device) {
            list_unlink(&record->link);
            free(record);
        }
    }
}

void hip_streams_forget(int device) {
    forget(&in_use, device);
    forget(&spares, device);
}
