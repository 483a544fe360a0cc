/* Adds, runs and removes the program's log callbacks, fault callbacks and teardown hooks. */
#include "lifecycle/api/callback.h"

#include "lifecycle/core/call.h"
#include "lifecycle/shutdown/process.h"

#include <stdlib.h>

struct callback {
    struct list link;
    uint64_t id, serial;
    fatrt_module owner;
    fatrt_log_fn log;
    fatrt_log_level level;
    fatrt_fault_fn fault;
    fatrt_teardown_fn hook;
    void *user;
    bool handle_given;
};

static struct list receivers = LIST_EMPTY(receivers); /* log and fault callbacks */
static struct list hooks = LIST_EMPTY(hooks);
/* Hooks that have run, whose handles can still be removed. */
static struct list finished_hooks = LIST_EMPTY(finished_hooks);
static struct list *const lists[] = {&receivers, &hooks, &finished_hooks};
static uint64_t last_serial;
static _Atomic fatrt_log_level wanted_level;

static void update_wanted_level(void) {
    fatrt_log_level level = 0;
    LIST_EACH (struct callback, receiver, &receivers)
        level = receiver->level > level ? receiver->level : level;
    wanted_level = level;
}

static fatrt_status add(const char *subject, struct callback prototype, fatrt_callback *handle) {
    CALL_BEGIN_AS(call, subject);
    if (prototype.owner.id && !call_pin(&call, HANDLE_MODULE, prototype.owner.id))
        return call_pin_error(&call);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return fail_no_memory(subject);
    *callback = prototype;
    callback->handle_given = handle;
    state_lock();
    uint64_t id = callback->id = handle_open(HANDLE_CALLBACK, callback);
    callback->serial = ++last_serial;
    if (id)
        list_append(prototype.hook ? &hooks : &receivers, &callback->link);
    update_wanted_level();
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
    return add(__func__, (struct callback){.owner = owner, .log = fn, .level = level, .user = user},
               callback);
}

fatrt_status fatrt_fault_add(fatrt_fault_fn fn, void *user, fatrt_module owner,
                             fatrt_callback *callback) {
    if (callback)
        callback->id = 0;
    REQUIRE(fn);
    return add(__func__, (struct callback){.owner = owner, .fault = fn, .user = user}, callback);
}

fatrt_status fatrt_teardown_add(fatrt_teardown_fn fn, void *user, fatrt_module owner,
                                fatrt_callback *callback) {
    if (callback)
        callback->id = 0;
    REQUIRE(fn);
    return add(__func__, (struct callback){.owner = owner, .hook = fn, .user = user}, callback);
}

/* A callback runs from a copy, so its record can be freed before we wait for it to return. */
static bool remove_callback(uint64_t id) {
    state_lock();
    struct callback *callback = handle_find(HANDLE_CALLBACK, id);
    if (callback) {
        handle_close(id);
        list_unlink(&callback->link);
        update_wanted_level();
    }
    state_unlock();
    if (!callback)
        return false;
    free(callback);
    threads_wait_for(id);
    return true;
}

fatrt_status fatrt_callback_remove(fatrt_callback callback) {
    CALL_BEGIN(call);
    if (callback.id == 0 || remove_callback(callback.id))
        return FATRT_OK;
    return fail_invalid_handle(__func__, HANDLE_CALLBACK, callback.id);
}

static uint64_t find_owned(fatrt_module owner) {
    uint64_t id = 0;
    state_lock();
    for (size_t i = 0; i < COUNT_OF(lists) && !id; i++)
        LIST_EACH (struct callback, callback, lists[i])
            id = callback->owner.id == owner.id ? callback->id : id;
    state_unlock();
    return id;
}

void callbacks_remove_owned(fatrt_module owner) {
    for (uint64_t id; (id = find_owned(owner));)
        remove_callback(id);
}

static bool want_log(fatrt_log_level level) {
    return level <= wanted_level;
}

/* Pins and copies the first log or fault callback that was added after `copy` and accepts `level`.
 * Level 0 matches every callback. */
static bool next_receiver(struct thread *thread, fatrt_log_level level, struct callback *copy) {
    bool found = false;
    state_lock();
    LIST_EACH (struct callback, receiver, &receivers)
        if (!found && receiver->serial > copy->serial && level <= receiver->level) {
            *copy = *receiver;
            found = thread_pin(thread, receiver->id);
        }
    state_unlock();
    return found;
}

static void write_log(fatrt_log_level level, const char *message) {
    struct thread *thread = thread_self();
    if (!thread || thread->logging)
        return;
    unsigned pin_count = thread->pin_count;
    thread->logging = true;
    for (struct callback copy = {0}; next_receiver(thread, level, &copy);) {
        copy.log(level, message, copy.user);
        thread_unpin_to(thread, pin_count);
    }
    thread->logging = false;
}

const struct log_sink callbacks_log_sink = {want_log, write_log};

void callbacks_fault(const fatrt_fault *fault) {
    struct thread *thread = thread_self();
    unsigned pin_count = thread ? thread->pin_count : 0;
    for (struct callback copy = {0}; thread && next_receiver(thread, 0, &copy);) {
        if (copy.fault)
            copy.fault(fault, copy.user);
        thread_unpin_to(thread, pin_count);
    }
}

/* Pins and copies the last hook of `owner`, and moves it to `finished_hooks`. */
static bool take_hook(struct thread *thread, fatrt_module owner, struct callback *copy) {
    state_lock();
    struct list *node = hooks.previous;
    while (node != &hooks && owner.id && ((struct callback *)node)->owner.id != owner.id)
        node = node->previous;
    bool found = node != &hooks && thread_pin(thread, ((struct callback *)node)->id);
    if (found) {
        *copy = *(struct callback *)node;
        list_unlink(node);
        list_append(&finished_hooks, node);
    }
    state_unlock();
    return found;
}

void callbacks_run_hooks(fatrt_module owner) {
    struct thread *thread = thread_self();
    if (!thread)
        return;
    unsigned pin_count = thread->pin_count;
    unsigned scope_depth = thread->scope_depth;
    for (struct callback copy; take_hook(thread, owner, &copy);) {
        thread->scope_depth = scope_depth + 1;
        copy.hook(copy.user);
        thread->scope_depth = scope_depth;
        thread_unpin_to(thread, pin_count);
        if (!copy.handle_given)
            remove_callback(copy.id);
    }
}

void callbacks_cancel_hooks(void) {
    for (struct list *node; (node = list_pop(&hooks));)
        list_append(&finished_hooks, node);
}

void callbacks_free(void) {
    wanted_level = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (struct list *node; (node = list_pop(lists[i]));)
            free(node);
}
