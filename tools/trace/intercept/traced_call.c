/* What happens around each call: it is recorded in state/ and checked by rules/. */
#include "tools/trace/intercept/traced_call.h"

#include "tools/trace/hangs/thread_table.h"
#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/intercept/guard.h"
#include "tools/trace/launches/blame.h"
#include "tools/trace/launches/capture_table.h"
#include "tools/trace/launches/late_loads.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/launches/waits.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/stack.h"
#include "util/attributes.h"
#include "util/process/deadline.h"

#include <errno.h>

struct call_site traced_call_site(const struct traced_call *call, bool deeply) {
    struct call_site site = {call->outermost.callee, {call->outermost.caller}, NULL};
    if (deeply || (call->fetched && traced_call_is_outermost(call) && static_cudart_is_possible()))
        stack_from(call->outermost.caller, site.frames, CALL_SITE_FRAMES);
    if (deeply)
        site.python = python_stack_capture();
    return site;
}

static inline void enter(struct traced_call *call, enum role role, struct handle first) {
    uintptr_t frame = call->frame.record;
    enum api api = call->callee->api;
    bool is_inside =
        this_thread.nesting.frame > frame; /* and not a call that was left by longjmp */
    if (is_inside) {
        call->around = this_thread.nesting;
    } else {
        call->around = (struct nesting){0};
        this_thread.outermost = (struct outermost){
            call->callee,        call->caller, first.kind == KIND_STUB ? first.address : 0,
            call->route.runtime, call->frame,  role == ROLE_UNREGISTER};
        thread_table_note_call();
    }
    call->forwarded = is_inside && this_thread.nesting.api == api &&
                      this_thread.nesting.role == role && role != ROLE_OTHER;
    this_thread.nesting =
        (struct nesting){frame, api, role, false, call->around.recorded || role != ROLE_OTHER};
}

bool traced_call_is_inside(enum api api) {
    return this_thread.nesting.frame > (uintptr_t)__builtin_frame_address(0) &&
           this_thread.outermost.callee->api == api;
}

cuda_stream traced_call_real_stream(const struct traced_call *call) {
    const char *name = call->callee->name;
    cuda_stream stream = traced_call_stream(call);
    if (!stream && (strstr(name, "_pt") || strstr(name, "_spt")))
        return PER_THREAD_STREAM;
    return is_default_stream(stream) && stream != PER_THREAD_STREAM ? NULL : stream;
}

static bool is_registration(const struct traced_call *call) {
    return call->request.role == ROLE_REGISTER || call->request.role == ROLE_UNREGISTER;
}

/* cudart's handles are recorded where it passes them to the driver. */
static bool releases_from_table(const struct traced_call *call) {
    return call->request.role == ROLE_UNREGISTER ||
           (call->request.role == ROLE_RELEASE && call->callee->api != API_CUDART);
}

static bool is_timed(const struct traced_call *call) {
    enum role role = call->request.role;
    return role == ROLE_LOAD || role == ROLE_FIND || role == ROLE_REGISTER || event_log_wants(call);
}

static bool loads_into_hip(const struct traced_call *call) {
    return call->callee->api == API_HIP &&
           (call->request.role == ROLE_LOAD || call->request.makes == KIND_BINARY);
}

static void prepare(struct traced_call *call) {
    enum role role = call->request.role;
    if (!session_started)
        session_start();
    if (!session_used_gpu && !is_registration(call) && role != ROLE_RELEASE && role != ROLE_LET_GO)
        session_note_use();
    history_note_begin(call);
    call->explained = call->request.traits & TRIED_AGAIN;
    const struct driver *driver = driver_of_call(call);
    bool after_fork = driver && driver->forked && !is_registration(call);
    if (call->callee->api == API_HIP && !after_fork && !is_registration(call))
        runtime_before_hip_call(call->route.runtime);
    if (after_fork)
        rules_call_after_fork(call);
    else if (call->callee->api != API_CUDART || role == ROLE_UNREGISTER)
        rules_check_handles(call);
    if (releases_from_table(call)) {
        struct call_site site = traced_call_site(call, role == ROLE_UNREGISTER);
        call->released_serial =
            handle_table_begin_release(call->route.runtime, call->request.uses[0], &site);
    }
    if (loads_into_hip(call))
        rules_note_hip_load(call);
    if (call->request.ordering)
        call->ordered_at = launch_queue_tick();
    if (role == ROLE_LAUNCH && call->callee->api != API_CUDART)
        call->launch = launch_queue_add(call, !after_fork && !call->explained);
    thread_table_note_request(call);
    if (is_timed(call))
        call->started = clock_now();
}

static void complete_call(struct traced_call *call) {
    call->outermost = this_thread.outermost;
    call->explained = call->withheld = false;
    call->attempts = 0;
    call->started = 0;
    call->released_serial = 0;
}

/* The REPL's preload keeps the registrations of JIT-compiled code from cudart, and registers the
 * code itself. If it comes after us, these calls are not what cudart will see. */
static bool is_kept_by_repl(const struct traced_call *call) {
    struct loaded_object caller;
    return is_registration(call) && is_in_other_preload((uintptr_t)call->route.function) &&
           !object_holding((uintptr_t)call->caller, &caller);
}

static bool check_call(struct traced_call *call) {
    int saved_errno = errno;
    complete_call(call);
    call->launch = NULL;
    call->code = VENDOR_OK;
    if (!call->route.function)
        rules_undefined_call(call);
    call->forwarded |= is_kept_by_repl(call);
    if (!call->forwarded)
        prepare(call);
    this_thread.nesting.explained = call->explained || call->around.explained;
    errno = saved_errno;
    return !call->withheld;
}

bool traced_call_begin(struct traced_call *call) {
    enter(call, call->request.role, call->request.uses[0]);
    return check_call(call);
}

bool traced_call_again(struct traced_call *call) {
    enum role role = call->request.role;
    if (!session_guards || call->forwarded || (role != ROLE_CREATE && role != ROLE_LOAD))
        return false;
    int saved_errno = errno;
    bool again = guard_asks_again(call);
    errno = saved_errno;
    return again;
}

static void record_result(struct traced_call *call, int64_t spent) {
    const struct request *request = &call->request;
    struct item item = {.handle = {request->makes, traced_call_result(call)},
                        .runtime = call->route.runtime,
                        .traits = request->traits,
                        .size = request->size};
    if (!item.handle.address)
        return;
    if (request->role == ROLE_REGISTER) {
        rules_register(call, &item, spent);
        return;
    }
    if (!(request->traits & OUTLIVES_RESET) && request->makes != KIND_CONTEXT)
        item.generation = context_table_current(call);
    if (request->role == ROLE_LOAD)
        rules_load(call, &item, spent);
    else
        handle_table_add(&item, request->role == ROLE_FIND ? request->uses[0] : (struct handle){0},
                         request->name, NULL);
    if (request->role == ROLE_FIND)
        rules_find(call, item.handle, spent);
    if (request->role == ROLE_FIND || request->role == ROLE_LOAD)
        late_loads_note_lookup(call, item.handle, spent);
}

static void record_success(struct traced_call *call, int64_t spent) {
    const struct request *request = &call->request;
    bool below_cudart = call->callee->api != API_CUDART;
    if (below_cudart && !is_registration(call) && !driver_of_call(call)) {
        context_table_note_start(call);
        launch_queue_note_start(backend_of(call));
        watchdog_start();
    }
    if (request->role == ROLE_CREATE || request->role == ROLE_RETAIN)
        rules_check_variables(call);
    if (below_cudart && (request->ordering || request->uses[0].kind == KIND_EVENT))
        waits_note(call);
    if (below_cudart && session_guards && request->role == ROLE_RELEASE)
        guard_note_release(call);
    if (request->makes)
        record_result(call, spent);
    else if (request->role == ROLE_RESET ||
             (below_cudart &&
              (request->role == ROLE_RETAIN || request->role == ROLE_LET_GO ||
               (request->role == ROLE_RELEASE && request->uses[0].kind == KIND_CONTEXT))))
        context_table_note_change(call);
}

vendor_code traced_call_end(struct traced_call *call) {
    int saved_errno = errno;
    call->explained |= this_thread.nesting.explained;
    if (!call->forwarded) {
        int64_t spent = call->started ? clock_now() - call->started : 0;
        history_note_end(call);
        this_thread.step = STEP_OTHER;
        if (loads_into_hip(call))
            rules_note_hip_load(NULL);
        if (call->released_serial)
            handle_table_settle_release(call->route.runtime, call->request.uses[0],
                                        call->released_serial, call->code == VENDOR_OK);
        if (call->code == VENDOR_OK && !call->withheld)
            record_success(call, spent);
        if (call->started && event_log_wants(call))
            event_log_call(call, spent);
        if (call->code != VENDOR_OK && call->code != VENDOR_NOT_READY)
            rules_explain_failure(call);
        if (call->request.ordering >= ORDER_BEGIN_CAPTURE)
            capture_table_note(call);
    }
    this_thread.nesting = call->around;
    this_thread.nesting.explained |= call->explained;
    errno = saved_errno;
    return call->code;
}

/* Whether `prepare` would have nothing to check. */
static bool is_routine(const struct traced_call *call, struct handle launched,
                       struct handle stream) {
    const struct driver *driver = driver_of_call(call);
    return call->route.function && !call->forwarded && !call->around.explained &&
           session_used_gpu && driver && !driver->forked && !event_log_has_room(ROLE_LAUNCH) &&
           (!stream.address || rules_handle_is_sound(call, stream)) &&
           (call->callee->api != API_HIP || launched.kind != KIND_KERNEL ||
            rules_handle_is_sound(call, launched));
}

HOT_CODE bool traced_call_begin_launch(struct traced_call *call, struct handle launched,
                                       struct handle stream) {
    call->request.role = ROLE_LAUNCH;
    call->request.makes = KIND_NONE;
    call->request.uses[0] = launched;
    call->request.uses[1] = stream;
    call->request.uses[2].kind = KIND_NONE;
    enter(call, ROLE_LAUNCH, launched);
    call->routine = is_routine(call, launched, stream);
    if (UNLIKELY(!call->routine)) {
        call->request = (struct request){.role = ROLE_LAUNCH, .uses = {launched, stream}};
        bool goes_on = check_call(call);
        call->is_first_launch = call->launch && late_loads_begin_launch(call);
        return goes_on;
    }
    history_note_launch(call);
    if (call->callee->api == API_HIP)
        runtime_before_hip_call(call->route.runtime);
    call->launch = call->callee->api == API_CUDART ? NULL : launch_queue_add(call, true);
    call->is_first_launch = call->launch && late_loads_begin_launch(call);
    return true;
}

static bool went_well(const struct traced_call *call) {
    return call->routine && call->code == VENDOR_OK && !this_thread.nesting.explained;
}

static void leave_launch(const struct traced_call *call) {
    history_note_end(call);
    this_thread.nesting = call->around;
}

HOT_CODE bool traced_call_launch_is_over(struct traced_call *call) {
    if (UNLIKELY(!went_well(call) || call->is_first_launch ||
                 (session_records_launches && call->launch)))
        return false;
    if (call->launch)
        launch_queue_settle(call);
    leave_launch(call);
    return true;
}

vendor_code traced_call_end_launch(struct traced_call *call) {
    call->outermost = this_thread.outermost;
    if (call->is_first_launch)
        late_loads_end_launch(call);
    if (call->launch && session_records_launches)
        blame_note_launch(call);
    if (call->launch)
        launch_queue_settle(call);
    if (went_well(call)) {
        leave_launch(call);
        return VENDOR_OK;
    }
    if (call->routine)
        complete_call(call);
    return traced_call_end(call);
}

void traced_call_begin_other(struct traced_call *call) {
    enter(call, ROLE_OTHER, (struct handle){0});
}

/* cudart asks for the context before each call, and refuses the call itself in a forked child. That
 * is all that can be seen of a stripped one. Other libraries ask so as to learn that there is none.
 */
static bool is_cudart_s_refusal_after_fork(struct traced_call *call) {
    const struct driver *driver = driver_of_call(call);
    if (!driver || !driver->forked || strcmp(call->callee->name, "cuCtxGetCurrent") != 0 ||
        !static_cudart_may_have_made(call))
        return false;
    call->request.role = ROLE_ASK;
    return true;
}

static void record_other_failure(struct traced_call *call, vendor_code code) {
    int saved_errno = errno;
    call->request = (struct request){.role = ROLE_OTHER};
    complete_call(call);
    call->code = code;
    call->explained = this_thread.nesting.explained;
    if (!failure_answers_a_query(call) || is_cudart_s_refusal_after_fork(call)) {
        if (!session_started)
            session_start();
        if (!session_used_gpu)
            session_note_use();
        history_note_begin(call);
        call->started = event_log_wants(call) ? clock_now() : 0;
        traced_call_end(call);
    }
    errno = saved_errno;
}

void traced_call_end_other(struct traced_call *call, vendor_code code) {
    if (UNLIKELY(code != VENDOR_OK && code != VENDOR_NOT_READY))
        record_other_failure(call, code);
    bool explained = this_thread.nesting.explained;
    this_thread.nesting = call->around;
    this_thread.nesting.explained |= explained;
}
