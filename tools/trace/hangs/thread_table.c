/* Lists the threads that have called a vendor's library, with the call that each is inside. */
#include "tools/trace/hangs/thread_table.h"

#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/output/message.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/stack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

PER_THREAD struct thread_record this_thread;
struct list thread_table = LIST_EMPTY(thread_table);

static uint64_t launch_calls_of_ended_threads;

/* The record is in the thread's own storage. A call from a later destructor does not list it again.
 */
static void remove_thread(void *record) {
    struct thread_record *thread = record;
    output_lock();
    standstill_end(&thread->standstill);
    launch_calls_of_ended_threads += thread->launch_calls;
    list_unlink(&thread->link);
    output_unlock();
}

void thread_table_add_this_thread(void) {
    static pthread_key_t key;
    static bool has_key;
    int saved_errno = errno;
    this_thread.id = (pid_t)syscall(SYS_gettid);
    if (!session_started)
        session_start();
    output_lock();
    has_key = has_key || pthread_key_create(&key, remove_thread) == 0;
    if (has_key && pthread_setspecific(key, &this_thread) == 0)
        list_append(&thread_table, &this_thread.link);
    output_unlock();
    errno = saved_errno;
}

static enum step step_of(const struct request *request) {
    enum kind kind = request->uses[0].kind;
    if (request->role == ROLE_LOAD || request->role == ROLE_FIND)
        return STEP_LOAD;
    if (request->role == ROLE_UNREGISTER ||
        (request->role == ROLE_RELEASE && (kind == KIND_MODULE || kind == KIND_LIBRARY)))
        return STEP_UNLOAD;
    return request->role == ROLE_RESET || request->role == ROLE_LET_GO ||
                   (request->role == ROLE_RELEASE && kind != KIND_STREAM && kind != KIND_EVENT &&
                    request->uses[1].kind != KIND_STREAM)
               ? STEP_FREE
               : STEP_OTHER;
}

void thread_table_note_step(const struct traced_call *call, enum step step) {
    if (!this_thread.python)
        this_thread.python = python_stack_capture();
    this_thread.subject = call->request.uses[0];
    this_thread.runtime = call->route.runtime;
    this_thread.step = step;
}

void thread_table_note_request(const struct traced_call *call) {
    if (call->request.role != ROLE_REGISTER)
        thread_table_note_step(call, step_of(&call->request));
}

uint64_t thread_table_launch_calls(void) {
    uint64_t total = launch_calls_of_ended_threads;
    LIST_EACH (struct thread_record, thread, &thread_table)
        total += __atomic_load_n(&thread->launch_calls, __ATOMIC_RELAXED);
    return total;
}

void thread_table_note_fork(void) {
    launch_calls_of_ended_threads = this_thread.launch_calls = 0;
    thread_table = (struct list)LIST_EMPTY(thread_table);
    this_thread.link = (struct list)LIST_EMPTY(this_thread.link);
    this_thread.id = 0;
    this_thread.standstill = (struct standstill){0};
}

/* The thread writes these as we read them. */
__attribute__((no_sanitize("thread"))) uint64_t
thread_call(const volatile struct thread_record *thread) {
    return thread->nesting.frame ? thread->sequence : 0;
}

__attribute__((no_sanitize("thread", "address"), noinline)) void
thread_sample(const struct thread_record *thread, struct thread_record *copy) {
    for (size_t i = 0; i < sizeof *copy; i++)
        ((char *)copy)[i] = ((const volatile char *)thread)[i];
}

/* A call that was left by longjmp has no such frame any more. */
__attribute__((no_sanitize("thread", "address"))) bool
thread_call_site(const struct thread_record *thread, struct call_site *site) {
    const struct outermost *call = &thread->outermost;
    const volatile uintptr_t *record = (const uintptr_t *)call->frame.record;
    *site = (struct call_site){.callee = call->callee, .python = thread->python};
    size_t count = stack_of_other_thread((struct registers){record[1], call->frame.top, record[0]},
                                         call->caller, site->frames, CALL_SITE_FRAMES);
    return count > 1 || record[1] == (uintptr_t)call->caller;
}
