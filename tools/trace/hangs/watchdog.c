/* A thread that looks for calls which do not return. */
#include "tools/trace/hangs/watchdog.h"

#include "tools/trace/hangs/hang_rules.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"

#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

#define INTERVAL (100 * MILLISECOND)
#define LOGGED_FROM (1000 * MILLISECOND)

enum {
    SITE_BITS = 8,
    CLOSE_LOOKS = 16
};

static atomic_bool is_running;
static _Atomic pid_t exiting_thread, loading_thread;
static _Atomic uint64_t loader_calls;

/* The rest is under the output lock. */
static bool is_stopped;
static struct standstill in_exit, in_loader;
static struct {
    uint64_t call, looks;
    bool has_ended;
    enum in_loader answer;
    const void *file;
    struct loader_waiters waiters;
} loader;

/* These are the watchdog's own. A report waits one look, for a query that is made without the lock.
 */
static bool wants_query, has_queried, has_held_launch;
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

static bool look_at_call(struct thread_record *thread, const struct loader_waiters *waiters) {
    struct thread_record copy;
    struct occasion occasion;
    struct call_site site;
    uint64_t sequence = thread_call(thread);
    bool is_explained = false;
    thread_sample(thread, &copy);
    for (size_t i = 0; i < waiters->count; i++)
        is_explained |= waiters->ids[i] == copy.id;
    if (is_due(&thread->standstill, sequence, copy.outermost.caller, &occasion) && !is_explained &&
        thread_call(thread) == sequence && thread_call_site(&copy, &site) &&
        thread_call(thread) == sequence) {
        /* The driver may keep a query waiting while it loads or frees. */
        if (!has_queried && copy.step == STEP_OTHER && copy.id != exiting_thread) {
            wants_query = true;
            return true;
        }
        hang_in_call(&copy, &site, copy.id == exiting_thread,
                     has_queried && has_held_launch ? &held : NULL, occasion);
        note_said(&thread->standstill, occasion);
    }
    return sequence;
}

/* Nothing tells when dlopen returns, so the thread's stack is asked. Each question opens a file,
 * and may take a descriptor that the program expects, so they become rarer while there is no
 * answer. */
static void update_loader(void) {
    uint64_t call = loader_calls;
    if (call != loader.call) {
        memset(&loader, 0, sizeof loader);
        loader.call = call;
        return;
    }
    bool is_held = loader.answer == IN_LOADER_YES || loader.waiters.count;
    if (loader.has_ended ||
        (++loader.looks > CLOSE_LOOKS && !is_held && (loader.looks & (loader.looks - 1))))
        return;
    loader.answer = blocked_thread_in_loader(loading_thread, &loader.file);
    loader.has_ended = loader.answer == IN_LOADER_NO;
    loader.waiters.count = 0;
    if (!loader.has_ended)
        blocked_threads_at_loader(&loader.waiters);
}

/* A holder that is running, or inside a vendor's library, is not waiting for another thread. */
static void look_at_loader(bool is_in_call) {
    struct occasion occasion;
    struct call_site site;
    bool has_waiters = loader.waiters.count && loader.waiters.holder == loading_thread;
    bool is_held =
        !is_in_call && (has_waiters || (loader.answer == IN_LOADER_YES && !exiting_thread));
    if (is_due(&in_loader, is_held ? 2 * loader.call + has_waiters : 0,
               has_waiters ? (const void *)&loader : &in_loader, &occasion) &&
        blocked_thread_site(loading_thread, &site)) {
        hang_in_loader(loading_thread, loader.file, &site,
                       has_waiters ? &loader.waiters : &(struct loader_waiters){0}, occasion);
        note_said(&in_loader, occasion);
    }
}

static void look(void) {
    struct occasion occasion;
    bool loader_is_in_call = false;
    bool exit_is_in_call = false;
    update_loader();
    LIST_EACH (struct thread_record, thread, &thread_table)
        if (look_at_call(thread, &loader.waiters)) {
            loader_is_in_call |= thread->id == loading_thread;
            exit_is_in_call |= thread->id == exiting_thread;
        }
    look_at_loader(loader_is_in_call);
    if (is_due(&in_exit, exiting_thread && !exit_is_in_call && !loader.waiters.count, &in_exit,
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
    for (bool goes_on = true; goes_on;) {
        if (!has_queried)
            nanosleep(&(struct timespec){.tv_nsec = INTERVAL}, NULL);
        output_lock();
        goes_on = !is_stopped && !is_alone();
        if (goes_on)
            look();
        output_unlock();
        has_queried = wants_query;
        has_held_launch = wants_query && queued_loads_find(&held);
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
        if (thread_call(thread) != thread->standstill.sequence)
            standstill_end(&thread->standstill);
    if (session_exits_here && !session_in_haste)
        standstill_end(&in_exit);
}

void watchdog_note_fork(void) {
    is_running = is_stopped = false;
    exiting_thread = 0;
    memset(&loader, 0, sizeof loader);
    loader.call = loader_calls;
    loader.has_ended = true;
    in_exit = in_loader = (struct standstill){0};
}
