/* The rules about one handle: it is of another kind or another runtime, it has been released, or
 * its context is gone. */
#include "tools/trace/rules/rules.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/guard.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"

enum {
    REMEMBERED_HANDLES = 8
};

static PER_THREAD struct checked_handle {
    uintptr_t address;
    const struct runtime *runtime;
    uint64_t epoch;
} checked_streams[REMEMBERED_HANDLES], checked_kernels[REMEMBERED_HANDLES];

static struct finding_builder *open_about(enum rule rule, struct traced_call *call,
                                          struct handle handle) {
    struct finding_builder *builder = finding_open(rule, call, handle.kind);
    if (builder) {
        text_add(&builder->message, "%s was given ", builder->blame.call);
        describe_handle(call->route.runtime, handle, &builder->message);
    }
    return builder;
}

static void close_about(const struct traced_call *call, struct finding_builder *builder) {
    if (call->withheld)
        text_add(&builder->message, "; the guard has kept the call from the driver");
    finding_close();
}

static void describe_ending(const struct generation *generation, struct text *out) {
    struct call_site ending = context_table_ending(generation);
    text_add(out, "the context on device %d was ended by ", generation->context->device->ordinal);
    describe_call_site(&ending, out);
}

static void report_wrong_kind(struct traced_call *call, struct handle handle,
                              const struct item *item) {
    struct finding_builder *builder = open_about(RULE_WRONG_HANDLE_KIND, call, item->handle);
    if (!builder)
        return;
    text_add(&builder->message, " in place of the %s that it takes", kind_name(handle.kind));
    text_add(&builder->cause, "the %s that was given that address has not been released",
             kind_name(item->handle.kind));
    text_add(&builder->remedy,
             "use the call that goes with its kind, and look for a cast or for swapped arguments");
    close_about(call, builder);
}

static void report_other_runtime(struct traced_call *call, struct handle handle,
                                 const struct item *item) {
    struct finding_builder *builder = open_about(RULE_TWO_RUNTIMES, call, handle);
    if (!builder)
        return;
    text_add(&builder->message, ", which %s does not know", call->route.runtime->object.path);
    text_add(&builder->cause, "it was made by another copy of the runtime, %s",
             item->runtime->object.path);
    text_add(&builder->remedy, "have every library in the process use one copy");
    close_about(call, builder);
}

static void report_lost(struct traced_call *call, struct handle handle, const struct item *item) {
    struct finding_builder *builder = open_about(RULE_STALE_HANDLE, call, handle);
    if (!builder)
        return;
    text_add(&builder->message, ", whose context is gone");
    describe_ending(item->generation, &builder->cause);
    text_add(&builder->remedy,
             "release it before the context ends, or forget it then: it has gone with the context");
    close_about(call, builder);
}

/* The release may have been meant for the handle that had this address before the reset. */
static void report_displaced(struct traced_call *call, struct handle handle,
                             const struct item *item) {
    struct finding_builder *builder = open_about(RULE_STALE_HANDLE, call, handle);
    if (!builder)
        return;
    text_add(&builder->message,
             ", which has been released, probably through an older handle with the same address");
    describe_ending(item->displaced, &builder->cause);
    text_add(&builder->cause, "\nthe address was then handed out again, and released by ");
    describe_call_site(&item->release, &builder->cause);
    text_add(&builder->remedy,
             "forget handles when their context ends; --guard finds the stale release itself");
    close_about(call, builder);
}

static void report_released(struct traced_call *call, struct handle handle, const struct item *item,
                            bool releases) {
    struct finding_builder *builder =
        open_about(releases ? RULE_DOUBLE_RELEASE : RULE_STALE_HANDLE, call, handle);
    if (!builder)
        return;
    text_add(&builder->message, ", which has been released%s", releases ? " already" : "");
    if (item->released_kind == item->handle.kind)
        text_add(&builder->cause, "it was released by ");
    else
        text_add(&builder->cause, "its %s was unloaded by ", kind_name(item->released_kind));
    describe_call_site(&item->release, &builder->cause);
    text_add(&builder->remedy, "%s",
             releases ? "give it one owner, and clear the handle when it is released"
                      : "release it only after its last use");
    close_about(call, builder);
}

static bool is_from_other_runtime(const struct traced_call *call, const struct item *item) {
    const struct runtime *runtime = call->route.runtime;
    return item->runtime != runtime && !item->runtime->closed && item->runtime->object.start &&
           runtime->object.start;
}

/* Returns false if nothing is known to be wrong with the handle. `ahead` means that the call has
 * not been made yet. */
static bool check_handle(struct traced_call *call, size_t index, bool ahead) {
    struct handle handle = call->request.uses[index];
    enum role role = call->request.role;
    bool releases = index == 0 && (role == ROLE_RELEASE || role == ROLE_UNREGISTER);
    struct facts facts;
    const struct item *item = &facts.item;
    if (handle.kind == KIND_POINTER ? !handle_table_find_around(handle.address, &facts)
                                    : !handle_table_find(call->route.runtime, handle, &facts))
        return false;
    if (item->generation && !item->released)
        context_table_check(call, item->generation);
    bool is_dead = item->released || item_is_lost(item);
    bool same_kind = handle.kind == KIND_POINTER || handle.kind == item->handle.kind;
    /* We leave live memory to the driver, whose rules on kinds and pools are looser than ours. */
    bool is_memory = handle.kind >= KIND_MEMORY && handle.kind <= KIND_POINTER;
    if ((is_dead && !same_kind) ||
        (ahead && is_memory && (!is_dead || item->traits == STREAM_ORDERED)))
        return false;
    /* An allocator that is not watched may have handed the address out again. */
    if (ahead && is_memory && item->released && item->holding != HOLDING_NOW &&
        runtime_hip_has_allocation(call->route.runtime, handle.address))
        return false;
    call->withheld |= ahead && is_dead && releases && session_guards;
    if (item->released && item->displaced && is_memory)
        report_displaced(call, handle, item);
    else if (item->released)
        report_released(call, handle, item, releases);
    else if (is_dead)
        report_lost(call, handle, item);
    else if (!same_kind)
        report_wrong_kind(call, handle, item);
    else if (is_from_other_runtime(call, item))
        report_other_runtime(call, handle, item);
    else
        return false;
    return true;
}

static struct checked_handle *cache_slot_for(struct handle handle) {
    return &(handle.kind == KIND_STREAM
                 ? checked_streams
                 : checked_kernels)[handle.address * 0x9e3779b97f4a7c15U >> 61];
}

HOT_CODE bool rules_handle_is_sound(const struct traced_call *call, struct handle handle) {
    const struct checked_handle *known = cache_slot_for(handle);
    return (handle.kind == KIND_STREAM &&
            is_default_stream((const struct native_stream *)handle.address)) ||
           (known->address == handle.address && known->epoch == handle_table_epoch &&
            known->runtime == call->route.runtime);
}

static void check_unless_cached(struct traced_call *call, size_t index) {
    struct handle handle = call->request.uses[index];
    uint64_t epoch = handle_table_epoch;
    if (!rules_handle_is_sound(call, handle) && !check_handle(call, index, true))
        *cache_slot_for(handle) =
            (struct checked_handle){handle.address, call->route.runtime, epoch};
}

/* The driver dereferences a stream or an event without checking it, HIP a kernel too, and cudart a
 * fat binary's handle, so we check those before the call. For other handles we wait for the
 * driver's error, since it creates some of them in ways that we do not see. */
void rules_check_handles(struct traced_call *call) {
    const struct request *request = &call->request;
    for (size_t i = 0; i < COUNT_OF(request->uses); i++) {
        enum kind kind = request->uses[i].kind;
        bool guarded = i == 0 && request->role == ROLE_RELEASE && session_guards;
        if ((kind == KIND_STREAM && !guarded) ||
            (kind == KIND_KERNEL && call->callee->api == API_HIP))
            check_unless_cached(call, i);
        else if (kind == KIND_EVENT ||
                 (kind == KIND_POINTER && session_guards &&
                  guard_keeps(request->uses[i].address)) ||
                 (i == 0 && request->role == ROLE_UNREGISTER) ||
                 (guarded && !rules_may_be_housekeeping(call)))
            check_handle(call, i, true);
    }
}

static void report_extra_release(struct traced_call *call) {
    struct finding_builder *builder = finding_open(RULE_DOUBLE_RELEASE, call, 0);
    if (!builder)
        return;
    text_add(&builder->message,
             "%s was called for device %d more often than its primary context was retained",
             builder->blame.call, call->request.device);
    text_add(&builder->cause,
             "an earlier release brought the count to 0, and ended the context for all its users");
    text_add(&builder->remedy, "release it once for each retain");
    finding_close();
}

void rules_blame_handles(struct traced_call *call) {
    const struct request *request = &call->request;
    if (request->role == ROLE_LET_GO && call->code == VENDOR_INVALID_CONTEXT)
        report_extra_release(call);
    for (size_t i = 0; i < COUNT_OF(request->uses) && !call->explained; i++)
        if (request->uses[i].kind != KIND_NONE && request->uses[i].kind != KIND_STUB)
            check_handle(call, i, false);
}
