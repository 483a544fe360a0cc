/* The guard's part in allocation. */
#include "tools/trace/intercept/guard.h"

#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "util/process/lock.h"

/* These limit what is kept at the addresses of released handles, for each kind. What is kept at the
 * address of a handle from before a reset has no limit, and stays until its context ends. */
enum {
    MAX_KEPT = 256,
    MAX_KEPT_BYTES = 256 << 20
};

struct kept {
    uintptr_t address;
    size_t size;
    const struct generation *generation;
};

/* Oldest first. Under the state lock. */
static struct pool {
    struct kept kept[MAX_KEPT];
    size_t count, bytes;
} pools[KINDS];

static bool can_give_back(enum kind kind) {
    return kind == KIND_MEMORY || kind == KIND_PINNED || kind == KIND_STREAM || kind == KIND_EVENT;
}

static void give_back(const struct runtime *runtime, struct handle handle) {
    bool is_hip = runtime->api == API_HIP;
    void *pointer = (void *)handle.address;
    handle_table_note_holding(runtime, handle, HOLDING_NO_LONGER);
    if (handle.kind == KIND_STREAM)
        (is_hip ? runtime->hipStreamDestroy : runtime->cuStreamDestroy_v2)(pointer);
    else if (handle.kind == KIND_EVENT)
        (is_hip ? runtime->hipEventDestroy : runtime->cuEventDestroy_v2)(pointer);
    else if (handle.kind == KIND_PINNED)
        (is_hip ? runtime->hipHostFree : runtime->cuMemFreeHost)(pointer);
    else if (is_hip)
        runtime->hipFree(pointer);
    else
        runtime->cuMemFree_v2(handle.address);
}

/* Takes out the oldest that is of this generation or has gone with its own. */
static bool take_oldest(struct pool *pool, const struct generation *generation, bool all,
                        struct kept *oldest) {
    size_t i = 0;
    state_lock();
    bool is_crowded = all || pool->count > MAX_KEPT / 2 || pool->bytes > MAX_KEPT_BYTES / 2;
    while (i < pool->count && !pool->kept[i].generation->lost &&
           !(is_crowded && pool->kept[i].generation == generation))
        i++;
    bool found = i < pool->count;
    if (found) {
        *oldest = pool->kept[i];
        pool->bytes -= oldest->size;
        memmove(&pool->kept[i], &pool->kept[i + 1], (--pool->count - i) * sizeof *oldest);
    }
    state_unlock();
    return found;
}

static size_t shrink(const struct traced_call *call, enum kind kind, bool all) {
    const struct generation *generation = can_give_back(kind) ? context_table_current(call) : NULL;
    size_t count = 0;
    for (struct kept oldest = {0};
         generation && take_oldest(&pools[kind], generation, all, &oldest);)
        if (!oldest.generation->lost) {
            give_back(call->route.runtime, (struct handle){kind, oldest.address});
            count++;
        }
    return count;
}

void guard_note_release(const struct traced_call *call) {
    if (call->request.uses[1].kind != KIND_STREAM) /* a stream-ordered free does not wait */
        shrink(call, call->request.uses[0].kind, false);
}

static bool keep(const struct traced_call *call, const struct generation *generation) {
    const struct request *request = &call->request;
    struct pool *pool = &pools[request->makes];
    state_lock();
    bool fits = pool->count < MAX_KEPT && request->size <= MAX_KEPT_BYTES - pool->bytes;
    if (fits) {
        pool->kept[pool->count++] =
            (struct kept){traced_call_result(call), request->size, generation};
        pool->bytes += request->size;
    }
    state_unlock();
    if (fits)
        handle_table_note_holding(call->route.runtime,
                                  (struct handle){request->makes, traced_call_result(call)},
                                  HOLDING_NOW);
    return fits;
}

/* The guard must not make an allocation fail that would have succeeded. */
static bool recover(struct traced_call *call) {
    if (call->code == VENDOR_OUT_OF_MEMORY && shrink(call, call->request.makes, true))
        return true;
    if (call->attempts) {
        memcpy(call->request.output, &call->held, sizeof call->held);
        call->code = VENDOR_OK;
    }
    return false;
}

bool guard_asks_again(struct traced_call *call) {
    const struct request *request = &call->request;
    struct facts old;
    if (call->code != VENDOR_OK)
        return recover(call);
    const struct generation *generation =
        request->traits & ONE_ATTEMPT ? NULL : context_table_current(call);
    struct handle made = {request->makes, traced_call_result(call)};
    if (!generation || !handle_table_find(call->route.runtime, made, &old) ||
        old.item.handle.kind != made.kind)
        return false;
    if (old.item.released)
        return old.item.holding == HOLDING_NOT_YET && can_give_back(made.kind) &&
               keep(call, generation);
    call->held = made.address;
    call->attempts++;
    return item_is_lost(&old.item);
}

bool guard_keeps(uintptr_t address) {
    static const enum kind kinds[] = {KIND_MEMORY, KIND_PINNED};
    bool keeps = false;
    state_lock();
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < pools[kinds[k]].count; i++) {
            const struct kept *kept = &pools[kinds[k]].kept[i];
            keeps |= address - kept->address < kept->size && !kept->generation->lost;
        }
    state_unlock();
    return keeps;
}
