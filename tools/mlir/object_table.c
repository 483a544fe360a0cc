/* The native objects that these calls have handed out. */
#include "tools/mlir/object_table.h"

#include "util/blob.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct record {
    struct object object;
    struct blob held; /* of struct object: new ones that got this old one's addresses */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *trees[3];
_Atomic unsigned long object_departures;

static void **tree_of(enum object_kind kind) {
    return &trees[kind <= OBJECT_EVENT ? 0 : kind <= OBJECT_MANAGED ? 1 : 2];
}

/* Those that overlap are equal. */
static int compare_ranges(const void *left_object, const void *right_object) {
    const struct object *left = left_object;
    const struct object *right = right_object;
    uintptr_t first = (uintptr_t)left->native;
    uintptr_t second = (uintptr_t)right->native;
    return first < second ? -(second - first >= left->size) : first - second >= right->size;
}

static struct record *entry_over(const struct object *range) {
    struct record *const *found = tfind(range, tree_of(range->kind), compare_ranges);
    return found ? *found : NULL;
}

static bool find_over(const struct object *range, struct object *object) {
    pthread_mutex_lock(&lock);
    const struct record *entry = entry_over(range);
    if (entry)
        *object = entry->object;
    pthread_mutex_unlock(&lock);
    return entry;
}

bool object_find(enum object_kind kind, const void *native, struct object *object) {
    return find_over(&(struct object){.kind = kind, .native = (void *)(uintptr_t)native, .size = 1},
                     object);
}

static fatrt_status adopt(struct object *object, fatrt_ownership ownership) {
    fatrt_stream stream = {0};
    fatrt_event event = {0};
    fatrt_buffer buffer = {0};
    fatrt_status status =
        object->kind == OBJECT_STREAM
            ? fatrt_stream_adopt(object->context, object->native, ownership, &stream)
        : object->kind == OBJECT_EVENT
            ? fatrt_event_adopt(object->context, object->native, ownership, &event)
            : fatrt_buffer_adopt(object->context, FATRT_MEMORY_DEVICE, object->native, object->size,
                                 ownership, &buffer);
    object->id = stream.id | event.id | buffer.id;
    return status;
}

static fatrt_status release(const struct object *object) {
    return object->kind == OBJECT_STREAM  ? fatrt_stream_destroy((fatrt_stream){object->id})
           : object->kind == OBJECT_EVENT ? fatrt_event_destroy((fatrt_event){object->id})
                                          : fatrt_buffer_free((fatrt_buffer){object->id});
}

fatrt_status object_check(const struct object *object) {
    void *native = NULL;
    return object->kind == OBJECT_STREAM ? fatrt_stream_native((fatrt_stream){object->id}, &native)
           : object->kind == OBJECT_EVENT
               ? fatrt_event_native((fatrt_event){object->id}, &native)
               : fatrt_buffer_address((fatrt_buffer){object->id}, &native);
}

/* Takes out what overlaps the range, and ends its handle. False if nothing does. */
static bool remove_over(const struct object *range) {
    pthread_mutex_lock(&lock);
    struct record *entry = entry_over(range);
    if (entry) {
        tdelete(entry, tree_of(range->kind), compare_ranges);
        object_departures++;
    }
    pthread_mutex_unlock(&lock);
    if (!entry)
        return false;
    const struct object *held = NULL;
    for (size_t i = 0; (held = blob_item(&entry->held, i, sizeof *held)); i++)
        release(held);
    release(&entry->object);
    blob_free(&entry->held);
    free(entry);
    return true;
}

bool object_enter(const char *call, struct object object) {
    while (remove_over(&object)) { /* other code has released that one */
    }
    if (!mgpu_check(call, adopt(&object, FATRT_BORROW)))
        return false;
    struct record *entry = calloc(1, sizeof *entry);
    if (entry)
        entry->object = object;
    pthread_mutex_lock(&lock);
    struct record *const *added =
        entry ? tsearch(entry, tree_of(object.kind), compare_ranges) : NULL;
    bool entered = added && *added == entry;
    pthread_mutex_unlock(&lock);
    if (entered)
        return true;
    release(&object);
    free(entry);
    return mgpu_fail(call, "out of host memory.");
}

static bool make(const char *call, struct object *object) {
    struct driver_call driver;
    mgpu_stream stream = NULL;
    mgpu_event event = NULL;
    struct text doing;
    vendor_code code = VENDOR_OK;
    text_clear(&doing);
    if (!mgpu_check(call, driver_call_begin(&driver, call, object->context)))
        return false;
    if (object->kind == OBJECT_STREAM)
        code = driver.call.ops->stream_create(FATRT_STREAM_NON_BLOCKING, &stream);
    else if (object->kind == OBJECT_EVENT)
        code = driver.call.ops->event_create(0, &event);
    else
        code = driver.call.ops->memory_alloc(object->kind == OBJECT_MANAGED ? FATRT_MEMORY_MANAGED
                                                                            : FATRT_MEMORY_DEVICE,
                                             object->size, &object->native);
    object->native = stream ? (void *)stream : event ? (void *)event : object->native;
    if (code && object->kind > OBJECT_EVENT)
        text_add(&doing, "allocate %zu bytes", object->size);
    return driver_call_end(&driver, code, doing.length ? doing.chars : "create it");
}

/* The program may still release an object from before a reset, and all that we would get is its
 * address. So a new one at that address is kept out of the way until then. */
static bool hold_if_in_the_way(struct object object) {
    struct object old;
    if (!find_over(&object, &old) || !is_gone(object_check(&old)) ||
        adopt(&object, FATRT_OWN) != FATRT_OK)
        return false;
    pthread_mutex_lock(&lock);
    struct record *entry = entry_over(&object);
    if (entry)
        blob_append(&entry->held, (struct span){(const uint8_t *)&object, sizeof object});
    pthread_mutex_unlock(&lock);
    if (!entry)
        release(&object);
    return true;
}

void *object_create(const char *call, enum object_kind kind, size_t size, fatrt_context context) {
    struct object object = {.kind = kind, .size = size, .context = context};
    do {
        if (!make(call, &object))
            return NULL;
    } while (hold_if_in_the_way(object));
    return object_enter(call, object) ? object.native : NULL;
}

fatrt_status object_use(enum object_kind kind, void *native, fatrt_context context,
                        struct object *object) {
    if (object_find(kind, native, object))
        return FATRT_OK;
    *object = (struct object){kind, native, 1, context, 0, true};
    fatrt_status status = context.id ? FATRT_OK : default_context(&object->context);
    return status == FATRT_OK ? adopt(object, FATRT_BORROW) : status;
}

void object_end_use(const struct object *object) {
    if (object->is_foreign)
        release(object);
}

static fatrt_status unregister(const char *call, const struct object *object) {
    struct driver_call driver;
    fatrt_status status = driver_call_begin(&driver, call, object->context);
    if (status == FATRT_OK)
        driver_call_end(&driver, driver.call.ops->memory_free(MEMORY_REGISTERED, object->native),
                        "unregister it");
    return status;
}

void object_destroy(const char *call, enum object_kind kind, void *native) {
    struct object object = {.kind = kind, .native = native, .size = 1};
    bool is_ours = object_find(kind, native, &object);
    if (is_ours && (object.native != native || (kind <= OBJECT_EVENT && object.kind != kind))) {
        mgpu_fail(call,
                  kind <= OBJECT_EVENT ? "%p is an event, not a stream."
                                       : "%p lies inside an allocation, not at its start.",
                  native);
        return;
    }
    fatrt_status status = is_ours ? object_check(&object) : default_context(&object.context);
    if (is_ours)
        remove_over(&object);
    if (status == FATRT_OK && kind == OBJECT_REGISTERED)
        status = unregister(call, &object);
    else if (status == FATRT_OK && (status = adopt(&object, FATRT_OWN)) == FATRT_OK)
        status = release(&object);
    if (status != FATRT_ERROR_FORKED)
        mgpu_check_cleanup(call, status);
}

/* So that a child gets the table in one piece. */
static void lock_table(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_table(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void fatrt_watch_forks(void) {
    pthread_atfork(lock_table, unlock_table, unlock_table);
}
