/* Records the handles and pointers that the program has been given, and whether each was
 * released. */
#include "tools/trace/state/handle_table.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"
#include "util/process/lock.h"

#include <search.h>

#include <stdlib.h>

struct record {
    struct list link; /* in the list `live` or `released` */
    struct item item;
    uint64_t serial;
    struct record *owner;
    struct list owned, sibling;
    const char *name, *images; /* stored after the record */
};

HOT_DATA _Atomic uint64_t handle_table_epoch = 1;

static void *by_address;
static struct list live = LIST_EMPTY(live), released = LIST_EMPTY(released);
static size_t released_count;
static uint64_t last_serial;

void handle_table_new_epoch(void) {
    handle_table_epoch++;
}

/* Each runtime has its own stubs and fat binaries. Any other address is unique in the process. */
static uintptr_t space_of(const struct item *item) {
    return item->handle.kind >= KIND_BINARY ? (uintptr_t)item->runtime : 0;
}

static int compare(const void *left, const void *right) {
    const struct item *a = left;
    const struct item *b = right;
    if (a->handle.address != b->handle.address)
        return a->handle.address < b->handle.address ? -1 : 1;
    return (space_of(a) > space_of(b)) - (space_of(a) < space_of(b));
}

#define RECORD_OF(pointer, member)                                                                 \
    ((struct record *)((char *)(pointer) - offsetof(struct record, member)))

static struct record *find(const struct runtime *runtime, struct handle handle) {
    struct item key;
    key.handle = handle;
    key.runtime = runtime;
    struct item **node = handle.kind ? tfind(&key, &by_address, compare) : NULL;
    return node ? RECORD_OF(*node, item) : NULL;
}

static void count_live(const struct record *record, int change) {
    const struct origin *origin = &record->item.origin;
    if (!origin->file || record->owner)
        return;
    if (record->item.handle.kind == KIND_BINARY)
        origin->file->live_binaries += (uint64_t)change;
    else if (!origin->in_file)
        origin->file->live_memory_modules += (uint64_t)change;
}

static void set_released(struct record *record, bool is_released) {
    record->item.released = is_released;
    released_count += is_released ? 1 : SIZE_MAX;
    count_live(record, is_released ? -1 : 1);
    list_unlink(&record->link);
    list_append(is_released ? &released : &live, &record->link);
    enum kind kind = record->item.handle.kind;
    if (kind == KIND_STREAM || kind == KIND_KERNEL)
        handle_table_new_epoch();
}

/* A library owns modules and kernels, and those own kernels. */
static void release_owned(struct record *owner) {
    for (struct list *node; (node = list_pop(&owner->owned));) {
        struct record *record = RECORD_OF(node, sibling);
        *node = (struct list)LIST_EMPTY(*node);
        if (!record->item.released) {
            record->item.release = owner->item.release;
            record->item.released_kind = owner->item.handle.kind;
            set_released(record, true);
        }
        record->owner = NULL;
        for (struct list *next; (next = list_pop(&record->owned));)
            list_append(&owner->owned, next);
    }
}

static void discard(struct record *record) {
    release_owned(record);
    if (record->item.released)
        released_count--;
    else
        count_live(record, -1);
    tdelete(&record->item, &by_address, compare);
    list_unlink(&record->link);
    list_unlink(&record->sibling);
    free(record);
}

static struct record *new_record(const struct item *item, const char *name, const char *images) {
    size_t name_length = name ? strnlen(name, NAME_SIZE - 1) : 0;
    size_t images_length = images ? strnlen(images, IMAGES_SIZE - 1) : 0;
    struct record *record = calloc(1, sizeof *record + name_length + images_length + 2);
    if (!record)
        return NULL;
    char *strings = (char *)(record + 1);
    *record = (struct record){
        .item = *item,
        .owned = LIST_EMPTY(record->owned),
        .sibling = LIST_EMPTY(record->sibling),
        .name = memcpy(strings, name ? name : "", name_length),
        .images = memcpy(strings + name_length + 1, images ? images : "", images_length)};
    return record;
}

/* A repeated lookup returns the same handle, whose record must keep what it owns. */
static bool is_found_again(const struct record *old, const struct item *item,
                           const struct record *owner) {
    return owner &&
           (old == owner || (old->owner == owner && old->item.generation == item->generation));
}

void handle_table_add(const struct item *item, struct handle owner_handle, const char *name,
                      const char *images) {
    struct record *record = new_record(item, name, images);
    state_lock();
    struct record *old = find(item->runtime, item->handle);
    struct record *owner = find(item->runtime, owner_handle);
    if (owner && (owner->item.released || owner->item.handle.kind != owner_handle.kind))
        owner = NULL;
    bool known = old && is_found_again(old, item, owner);
    if (old && !known) {
        if (record && item_is_lost(&old->item) && !old->item.released &&
            old->item.handle.kind == item->handle.kind)
            record->item.displaced = old->item.generation;
        discard(old);
        owner = owner && !owner->item.released ? owner : NULL;
    }
    bool added = !known && record && tsearch(&record->item, &by_address, compare);
    if (added) {
        record->serial = ++last_serial;
        record->owner = owner;
        list_append(&live, &record->link);
        if (owner)
            list_append(&owner->owned, &record->sibling);
        count_live(record, 1);
    }
    while (released_count > MAX_RELEASED)
        discard((struct record *)released.next);
    state_unlock();
    if (!added)
        free(record);
    if (!added && !known)
        summary_add_blind_spot("some handles: there was no memory for their records");
}

static void copy_string(char *to, const char *from) {
    memcpy(to, from, strlen(from) + 1);
}

/* Also releases the state lock. */
static bool copy_and_unlock(const struct record *record, struct facts *facts) {
    if (record) {
        const struct record *root = record;
        const char *name = record->name;
        for (; root->owner; root = root->owner)
            name = name[0] ? name : root->owner->name;
        facts->item = record->item;
        facts->item.origin = root->item.origin;
        copy_string(facts->name, name);
        copy_string(facts->images, root->images);
    }
    state_unlock();
    return record;
}

/* Another thread holds the lock only briefly. A thread that has crashed may hold it itself, so all
 * its attempts share one deadline. */
static bool lock_unless_in_haste(void) {
    static PER_THREAD int64_t deadline;
    if (!session_in_haste) {
        state_lock();
        return true;
    }
    for (unsigned pauses = 0; !state_try_lock();) {
        deadline = deadline ? deadline : clock_now() + 200 * MILLISECOND;
        if (!pause_before(deadline, &pauses))
            return false;
    }
    return true;
}

bool handle_table_find(const struct runtime *runtime, struct handle handle, struct facts *facts) {
    return lock_unless_in_haste() && copy_and_unlock(find(runtime, handle), facts);
}

bool handle_table_next_binary(uint64_t *serial, struct facts *facts) {
    if (!lock_unless_in_haste())
        return false;
    LIST_EACH (struct record, record, &live)
        if (record->item.handle.kind == KIND_BINARY && record->serial > *serial) {
            *serial = record->serial;
            return copy_and_unlock(record, facts);
        }
    return copy_and_unlock(NULL, facts);
}

static const struct record *newest_around(const struct list *list, uintptr_t address,
                                          bool lost_too) {
    for (const struct list *node = list->previous; node != list; node = node->previous) {
        const struct item *item = &((const struct record *)node)->item;
        if (address - item->handle.address < item->size && (lost_too || !item_is_lost(item)))
            return (const struct record *)node;
    }
    return NULL;
}

bool handle_table_find_around(uintptr_t address, struct facts *facts) {
    state_lock();
    const struct record *record = newest_around(&live, address, false);
    record = record ? record : newest_around(&live, address, true);
    return copy_and_unlock(record ? record : newest_around(&released, address, true), facts);
}

bool handle_table_find_stub(uintptr_t address, struct facts *facts) {
    state_lock();
    LIST_EACH (struct record, record, &live)
        if (record->item.handle.kind == KIND_STUB && record->item.handle.address == address)
            return copy_and_unlock(record, facts);
    return copy_and_unlock(NULL, facts);
}

void handle_table_note_holding(const struct runtime *runtime, struct handle handle,
                               enum holding holding) {
    state_lock();
    struct record *record = find(runtime, handle);
    if (record && record->item.released)
        record->item.holding = holding;
    state_unlock();
}

void handle_table_note_rival(const struct runtime *runtime, struct handle stub,
                             const struct file *rival) {
    state_lock();
    struct record *record = find(runtime, stub);
    if (record)
        record->item.rival = rival;
    state_unlock();
}

static void begin_release(struct record *record, const struct call_site *site) {
    record->item.release = *site;
    record->item.released_kind = record->item.handle.kind;
    set_released(record, true);
}

uint64_t handle_table_begin_release(const struct runtime *runtime, struct handle handle,
                                    const struct call_site *site) {
    state_lock();
    struct record *record = find(runtime, handle);
    uint64_t serial = record && !record->item.released ? record->serial : 0;
    if (serial)
        begin_release(record, site);
    state_unlock();
    return serial;
}

void handle_table_settle_release(const struct runtime *runtime, struct handle handle,
                                 uint64_t serial, bool happened) {
    state_lock();
    struct record *record = find(runtime, handle);
    if (record && record->serial == serial && happened)
        release_owned(record);
    else if (record && record->serial == serial)
        set_released(record, false);
    state_unlock();
}

static struct record *binary_of(const struct file *file) {
    LIST_EACH (struct record, record, &live)
        if (record->item.handle.kind == KIND_BINARY && record->item.origin.file == file)
            return record;
    return NULL;
}

void handle_table_release_binaries(const struct file *file, const struct call_site *site) {
    state_lock();
    for (struct record *record; (record = binary_of(file));) {
        begin_release(record, site);
        release_owned(record);
    }
    state_unlock();
}
