/* Adds, runs and removes the program's log callbacks, fault callbacks and teardown hooks. */
#include "lifecycle/api/callback.h"

#include "lifecycle/core/call.h"
#include "lifecycle/core/call_out.h"
#include "util/process/deadline.h"

#include <stdlib.h>

enum {
    WAIT_DURING_EXIT_MS = 5000
};

struct callback {
    struct list link, owner_link;
    uint64_t id, serial;
    struct callback_owner *owner;
    fatrt_log_fn log;
    fatrt_log_level level;
    fatrt_fault_fn fault;
    fatrt_teardown_fn hook;
    void *user;
    bool handle_given;
};

static struct list receivers = LIST_EMPTY(receivers); /* log and fault callbacks */
static struct list hooks = LIST_EMPTY(hooks);
/* Hooks that have run, whose handles can still be removed, and callbacks removed during exit. */
static struct list finished = LIST_EMPTY(finished);
static uint64_t last_serial;
static atomic_size_t wanting_level[FATRT_LOG_DEBUG + 1];

static void count_levels(const struct callback *callback, size_t change) {
    for (size_t level = FATRT_LOG_ERROR; level <= callback->level; level++)
        wanting_level[level] += change;
}

static fatrt_status add(const char *subject, struct callback prototype, fatrt_module owner,
                        fatrt_callback *handle) {
    CALL_BEGIN_AS(call, subject);
    if (owner.id && !(prototype.owner = call_pin(&call, HANDLE_MODULE, owner.id)))
        return call_pin_error(&call);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return fail_no_memory(subject);
    *callback = prototype;
    callback->handle_given = handle;
    callback->owner_link = (struct list)LIST_EMPTY(callback->owner_link);
    state_lock();
    uint64_t id = callback->id = handle_open(HANDLE_CALLBACK, callback);
    callback->serial = ++last_serial;
    if (id) {
        list_append(prototype.hook ? &hooks : &receivers, &callback->link);
        count_levels(callback, 1);
    }
    if (id && prototype.owner)
        list_append(prototype.hook ? &prototype.owner->hooks : &prototype.owner->receivers,
                    &callback->owner_link);
    state_unlock();
    if (!id) {
        free(callback);
        return fail_no_memory(subject);
    }
    if (handle)
        handle->id = id;
    return FATRT_OK;
}

fatrt_status fatrt_log_add(fatrt_log_level level, fatrt_log_fn fn, void *user, fatrt_module owner,
                           fatrt_callback *callback) {
    if (callback)
        callback->id = 0;
    REQUIRE(fn);
    if (level < FATRT_LOG_ERROR || level > FATRT_LOG_DEBUG)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__, "%d is not a log level.", (int)level);
    return add(__func__, (struct callback){.log = fn, .level = level, .user = user}, owner,
               callback);
}

fatrt_status fatrt_fault_add(fatrt_fault_fn fn, void *user, fatrt_module owner,
                             fatrt_callback *callback) {
    if (callback)
        callback->id = 0;
    REQUIRE(fn);
    return add(__func__, (struct callback){.fault = fn, .user = user}, owner, callback);
}

fatrt_status fatrt_teardown_add(fatrt_teardown_fn fn, void *user, fatrt_module owner,
                                fatrt_callback *callback) {
    if (callback)
        callback->id = 0;
    REQUIRE(fn);
    return add(__func__, (struct callback){.hook = fn, .user = user}, owner, callback);
}

/* A callback runs from a copy, so its record can be freed before we wait for it to return. Only the
 * thread that exits does not wait, since another may be about to unmap the callback's code. */
static bool remove_callback(uint64_t id) {
    bool keep_record = process_is_exiting();
    state_lock();
    struct callback *callback = handle_find(HANDLE_CALLBACK, id);
    if (callback) {
        handle_close(id);
        list_unlink(&callback->link);
        list_unlink(&callback->owner_link);
        count_levels(callback, (size_t)-1);
    }
    if (callback && keep_record)
        list_append(&finished, &callback->link);
    state_unlock();
    if (!callback)
        return false;
    if (!keep_record)
        free(callback);
    if (!threads_wait_for(id) && !process_exits_on_this_thread())
        threads_wait_until(id, clock_now() + WAIT_DURING_EXIT_MS * MILLISECOND);
    return true;
}

fatrt_status fatrt_callback_remove(fatrt_callback callback) {
    CALL_BEGIN(call);
    if (callback.id == 0 || remove_callback(callback.id))
        return FATRT_OK;
    return fail_invalid_handle(__func__, HANDLE_CALLBACK, callback.id);
}

/* Call with the state lock. 0 if the owner's list is empty. */
static uint64_t first_id(const struct list *owned) {
    return owned->next == owned ? 0 : LIST_ITEM(struct callback, owner_link, owned->next)->id;
}

void callbacks_finish_hooks(fatrt_module owner) {
    for (;;) {
        state_lock();
        const struct callback_owner *found = handle_find(HANDLE_MODULE, owner.id);
        uint64_t id = found ? first_id(&found->started_hooks) : 0;
        state_unlock();
        if (!id)
            return;
        remove_callback(id);
    }
}

void callbacks_remove_owned(struct callback_owner *owner) {
    const struct list *const lists[] = {&owner->hooks, &owner->started_hooks, &owner->receivers};
    for (;;) {
        uint64_t id = 0;
        state_lock();
        for (size_t i = 0; i < COUNT_OF(lists) && !id; i++)
            id = first_id(lists[i]);
        state_unlock();
        if (!id)
            return;
        remove_callback(id);
    }
}

static bool want_log(fatrt_log_level level) {
    return wanting_level[level] != 0;
}

/* Pins and copies the first log or fault callback that was added after `copy` and accepts `level`.
 * Level 0 matches every callback. */
static bool next_receiver(struct thread *thread, fatrt_log_level level, struct callback *copy) {
    bool found = false;
    state_lock();
    const struct callback *last = handle_find(HANDLE_CALLBACK, copy->id);
    for (const struct list *node = last ? last->link.next : receivers.next;
         !found && node != &receivers; node = node->next) {
        const struct callback *receiver = (const struct callback *)node;
        if (receiver->serial > copy->serial && level <= receiver->level) {
            *copy = *receiver;
            found = thread_pin(thread, receiver->id);
        }
    }
    state_unlock();
    return found;
}

/* A message or a fault, on its way to a callback. */
struct delivery {
    struct callback to;
    fatrt_log_level level;
    const char *message;
    const fatrt_fault *fault;
};

static void run_receiver(void *argument) {
    const struct delivery *delivery = argument;
    if (delivery->message)
        delivery->to.log(delivery->level, delivery->message, delivery->to.user);
    else if (delivery->to.fault)
        delivery->to.fault(delivery->fault, delivery->to.user);
}

static void deliver(struct thread *thread, struct delivery delivery) {
    unsigned pin_count = thread->pin_count;
    while (next_receiver(thread, delivery.level, &delivery.to)) {
        call_out(thread, run_receiver, &delivery);
        thread_unpin_to(thread, pin_count);
    }
}

static void write_log(fatrt_log_level level, const char *message) {
    struct thread *thread = thread_self();
    if (!thread || thread->nesting.logging)
        return;
    thread->nesting.logging = true;
    deliver(thread, (struct delivery){.level = level, .message = message});
    thread->nesting.logging = false;
}

const struct log_sink callbacks_log_sink = {want_log, write_log};

void callbacks_fault(const fatrt_fault *fault) {
    struct thread *thread = thread_self();
    if (thread)
        deliver(thread, (struct delivery){.fault = fault});
}

static void mark_finished(struct callback *hook) {
    list_unlink(&hook->link);
    list_append(&finished, &hook->link);
    list_unlink(&hook->owner_link);
    if (hook->owner)
        list_append(&hook->owner->started_hooks, &hook->owner_link);
}

/* Call with the state lock. */
static struct callback *last_hook(fatrt_module module) {
    if (!module.id)
        return hooks.previous == &hooks ? NULL : (struct callback *)hooks.previous;
    struct callback_owner *owner = handle_find(HANDLE_MODULE, module.id);
    return !owner || owner->hooks.previous == &owner->hooks
               ? NULL
               : LIST_ITEM(struct callback, owner_link, owner->hooks.previous);
}

/* Pins and copies the last hook of `owner`, and marks it as finished. */
static bool take_hook(struct thread *thread, fatrt_module owner, struct callback *copy) {
    state_lock();
    struct callback *hook = last_hook(owner);
    bool found = hook && thread_pin(thread, hook->id);
    if (found) {
        *copy = *hook;
        mark_finished(hook);
    }
    state_unlock();
    return found;
}

bool callbacks_have_hooks(void) {
    state_lock();
    bool any = last_hook(FATRT_NO_MODULE);
    state_unlock();
    return any;
}

void callbacks_run_hooks(fatrt_module owner) {
    struct thread *thread = thread_self();
    if (!thread)
        return;
    unsigned pin_count = thread->pin_count;
    unsigned scope_depth = thread->scope_depth;
    for (struct callback copy; take_hook(thread, owner, &copy);) {
        thread->nesting.scope_depth++;
        call_out(thread, copy.hook, copy.user);
        thread->nesting.scope_depth--;
        thread->scope_depth = scope_depth; /* in case the hook left a scope open */
        thread_unpin_to(thread, pin_count);
        if (!copy.handle_given)
            remove_callback(copy.id);
    }
}

void callbacks_cancel_hooks(void) {
    for (struct callback *hook; (hook = last_hook(FATRT_NO_MODULE));)
        mark_finished(hook);
}

void callbacks_free(void) {
    struct list *const lists[] = {&receivers, &hooks, &finished};
    for (size_t level = 0; level < COUNT_OF(wanting_level); level++)
        wanting_level[level] = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct list *node; (node = list_pop(lists[i]));)
            free(node);
}
