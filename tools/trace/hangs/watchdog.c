/* A thread that looks for calls which do not return. */
#include "tools/trace/hangs/watchdog.h"

#include "tools/trace/hangs/hang_rules.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/stack.h"
#include "util/process/deadline.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

#define INTERVAL (100 * MILLISECOND)
#define LOGGED_FROM (1000 * MILLISECOND)

enum {
    SITE_BITS = 8,
    LOOKS_AT_LOADER =
        5 /* it reads a file for each thread, so it looks only once in this many times */
};

static atomic_bool is_running;
static _Atomic pid_t exiting_thread, loading_thread;
static _Atomic uint64_t loader_calls;

/* The rest is under the output lock. */
static bool is_stopped;
static struct standstill in_exit, in_loader, behind_loader;
static uint64_t finished_loader_call;

/* These are the watchdog's own. A report waits one look, for a query that is made without the lock.
 */
static bool wants_query, has_queried, is_held;
static struct held_launch held;

/* The longest that a call from each site has taken and yet returned. A later one is logged only
 * after twice as long, so that a program with slow kernels does not fill its log. */
static struct {
    const void *site;
    int64_t time;
} longest[1 << SITE_BITS];

static size_t place_of(const void *site) {
    return (uintptr_t)site * 0x9e3779b97f4a7c15U >> (64 - SITE_BITS);
}

void standstill_end(struct standstill *standstill) {
    if (standstill->logged) {
        event_log_write(RECORD_RESUMED, (const char *[]){number_text(standstill->logged).chars}, 1);
        longest[place_of(standstill->site)].site = standstill->site;
        longest[place_of(standstill->site)].time = clock_now() - standstill->since;
    }
    *standstill = (struct standstill){0};
}

/* Whether it is time to say something of it. `sequence` changes whenever it has moved on. */
static bool is_due(struct standstill *standstill, uint64_t sequence, const void *site,
                   struct occasion *occasion) {
    if (standstill->sequence != sequence) {
        standstill_end(standstill);
        *standstill = (struct standstill){.sequence = sequence, .since = clock_now(), .site = site};
    }
    int64_t known = longest[place_of(site)].site == site ? 2 * longest[place_of(site)].time : 0;
    *occasion = (struct occasion){clock_now() - standstill->since, NULL};
    bool announces =
        session_hang_time && !standstill->announced && occasion->blocked_for >= session_hang_time;
    bool logs = !standstill->logged && event_log_is_wanted() &&
                (announces || occasion->blocked_for >= (known ? known : LOGGED_FROM));
    occasion->pending = logs ? &standstill->logged : NULL;
    return sequence && (logs || announces);
}

static void note_said(struct standstill *standstill, struct occasion occasion) {
    standstill->announced |= !occasion.pending;
}

/* The thread writes these as we read them. */
__attribute__((no_sanitize("thread"))) static uint64_t
call_in(const volatile struct thread_record *thread) {
    return thread->nesting.frame ? thread->sequence : 0;
}

__attribute__((no_sanitize("thread", "address"), noinline)) static void
sample(const struct thread_record *thread, struct thread_record *copy) {
    for (size_t i = 0; i < sizeof *copy; i++)
        ((char *)copy)[i] = ((const volatile char *)thread)[i];
}

/* A call that was left by longjmp has no such frame any more. */
__attribute__((no_sanitize("thread", "address"))) static bool
find_site(const struct thread_record *thread, struct call_site *site) {
    const struct outermost *call = &thread->outermost;
    const volatile uintptr_t *record = (const uintptr_t *)call->frame.record;
    *site = (struct call_site){.callee = call->callee, .python = thread->python};
    size_t count = stack_of_other_thread((struct registers){record[1], call->frame.top, record[0]},
                                         call->caller, site->frames, CALL_SITE_FRAMES);
    return count > 1 || record[1] == (uintptr_t)call->caller;
}

static bool look_at_call(struct thread_record *thread, const struct loader_waiters *waiters) {
    struct thread_record copy;
    struct occasion occasion;
    struct call_site site;
    uint64_t sequence = call_in(thread);
    bool is_explained = false;
    sample(thread, &copy);
    for (size_t i = 0; i < waiters->count; i++)
        is_explained |= waiters->ids[i] == copy.id;
    if (is_due(&thread->standstill, sequence, copy.outermost.caller, &occasion) && !is_explained &&
        call_in(thread) == sequence && find_site(&copy, &site) && call_in(thread) == sequence) {
        /* The driver may keep a query waiting while it loads or frees. */
        if (!has_queried && copy.step == STEP_OTHER && copy.id != exiting_thread) {
            wants_query = true;
            return true;
        }
        hang_in_call(&copy, &site, copy.id == exiting_thread, has_queried && is_held ? &held : NULL,
                     occasion);
        note_said(&thread->standstill, occasion);
    }
    return sequence;
}

/* A holder that is running, or inside a vendor's library, is not waiting for another thread. */
static void look_at_waiters(const struct loader_waiters *waiters, bool holder_is_in_call) {
    struct occasion occasion;
    const void *file = NULL;
    uint64_t sequence =
        waiters->count && !holder_is_in_call ? loader_calls << 32 | (uint32_t)waiters->holder : 0;
    if (is_due(&behind_loader, sequence, &behind_loader, &occasion) &&
        blocked_thread_in_loader(waiters->holder, &file) != IN_LOADER_UNKNOWN) {
        hang_in_loader(waiters->holder, file, waiters, occasion);
        note_said(&behind_loader, occasion);
    }
}

/* Nothing tells when dlopen returns, so the thread's stack is asked. */
static void look_at_loader(bool is_explained) {
    struct occasion occasion;
    const void *file = NULL;
    uint64_t call = loader_calls;
    bool is_due_now = is_due(&in_loader, call == finished_loader_call || is_explained ? 0 : call,
                             &in_loader, &occasion);
    enum in_loader answer = is_due_now || in_loader.logged
                                ? blocked_thread_in_loader(loading_thread, &file)
                                : IN_LOADER_UNKNOWN;
    if (answer == IN_LOADER_NO)
        finished_loader_call = call;
    if (answer == IN_LOADER_YES && is_due_now) {
        hang_in_loader(loading_thread, file, &(struct loader_waiters){0}, occasion);
        note_said(&in_loader, occasion);
    }
}

static void look(bool looks_at_loader) {
    static struct loader_waiters waiters;
    struct occasion occasion;
    bool holder_is_in_call = false;
    bool loader_is_in_call = false;
    bool exit_is_in_call = false;
    if (looks_at_loader)
        blocked_threads_at_loader(&waiters);
    LIST_EACH (struct thread_record, thread, &thread_table)
        if (look_at_call(thread, &waiters)) {
            holder_is_in_call |= thread->id == waiters.holder;
            loader_is_in_call |= thread->id == loading_thread;
            exit_is_in_call |= thread->id == exiting_thread;
        }
    if (looks_at_loader) {
        look_at_waiters(&waiters, holder_is_in_call);
        look_at_loader(loader_is_in_call || waiters.count || exiting_thread);
    }
    if (is_due(&in_exit, exiting_thread && !exit_is_in_call && !waiters.count, &in_exit,
               &occasion)) {
        hang_in_exit(exiting_thread, occasion);
        note_said(&in_exit, occasion);
    }
}

/* After pthread_exit in main, the process ends with its last thread, which must not be this one.
 * The directory has a link for each thread, and the main thread's stays. */
static bool is_alone(void) {
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 4 &&
           access("/proc/self/exe", F_OK) != 0;
}

static void *watch(void *unused) {
    bool goes_on = true;
    for (unsigned looks = 0; goes_on; looks++) {
        if (!has_queried)
            nanosleep(&(struct timespec){.tv_nsec = INTERVAL}, NULL);
        bool looks_at_loader = looks % LOOKS_AT_LOADER == 0 ||
                               (session_hang_time && session_hang_time < 50 * INTERVAL);
        output_lock();
        goes_on = !is_stopped && !(looks_at_loader && is_alone());
        if (goes_on)
            look(looks_at_loader);
        output_unlock();
        has_queried = wants_query;
        is_held = wants_query && queued_loads_find(&held);
        wants_query = false;
    }
    return unused;
}

/* It must get none of the program's signals. */
void watchdog_start(void) {
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    if ((!session_hang_time && !event_log_is_wanted()) || atomic_exchange(&is_running, true))
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    else if (session_hang_time)
        summary_add_blind_spot("hangs: a thread could not be started: %s", error_text(error));
}

void watchdog_note_exit(void) {
    exiting_thread = (pid_t)syscall(SYS_gettid);
}

void watchdog_note_loader_call(void) {
    loading_thread = (pid_t)syscall(SYS_gettid);
    loader_calls++;
}

void watchdog_stop(void) {
    is_stopped = true;
    LIST_EACH (struct thread_record, thread, &thread_table)
        if (call_in(thread) != thread->standstill.sequence)
            standstill_end(&thread->standstill);
    if (session_exits_here && !session_in_haste)
        standstill_end(&in_exit);
}

void watchdog_note_fork(void) {
    is_running = is_stopped = false;
    exiting_thread = 0;
    finished_loader_call = loader_calls;
    in_exit = in_loader = behind_loader = (struct standstill){0};
}
