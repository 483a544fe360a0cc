/* The watch over one process: its settings, its start at the first GPU call, fork, and its end. */
#include "tools/trace/state/session.h"

#include "lifecycle/state/tracker.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/hangs/thread_table.h"
#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/intercept/exec.h"
#include "tools/trace/intercept/signals.h"
#include "tools/trace/launches/capture_table.h"
#include "tools/trace/launches/late_loads.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/history.h"
#include "tools/trace/symbolize/closed_files.h"
#include "tools/trace/symbolize/symbolize.h"
#include "util/process/environment.h"
#include "util/process/lock.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Atomic enum phase session_phase;
HOT_DATA atomic_bool session_started, session_used_gpu;
HOT_DATA bool session_guards, session_blames, session_records_launches;
int64_t session_hang_time;
PER_THREAD bool session_in_haste, session_exits_here;

static _Atomic pid_t owner;
static pid_t first_process; /* in a child, the loader's lock may be held for ever */

static void before_fork(void) {
    output_lock();
    state_lock();
}

static void after_fork(void) {
    state_unlock();
    output_unlock();
}

static void after_fork_in_child(void) {
    owner = getpid();
    session_used_gpu = false;
    tracker_note_fork();
    history_clear();
    launch_queue_clear();
    capture_table_clear();
    failures_clear();
    late_loads_clear();
    thread_table_note_fork();
    watchdog_note_fork();
    event_log_note_fork();
    findings_clear();
    summary_clear();
    after_fork();
}

static bool read_switch(const char *variable, const char *name) {
    if (switch_setting(variable) < 0)
        message_warn("%s is off, since %s takes " SWITCH_VALUES, name, variable);
    return switch_setting(variable) == 1;
}

/* Before the program can change its directory or its environment, unless it calls the GPU sooner.
 */
static void read_settings(void) {
    static bool done;
    output_lock();
    if (!done) {
        session_guards = read_switch(GUARD_VARIABLE, "the guard");
        session_blames = read_switch(BLAME_VARIABLE, "--blame");
        session_hang_time = hang_setting(getenv(HANG_VARIABLE));
        if (session_hang_time < 0)
            message_warn("--hang is off, since " HANG_VARIABLE " takes " HANG_VALUES);
        session_hang_time = session_hang_time < 0 ? 0 : session_hang_time;
        session_records_launches = session_blames || session_hang_time;
        exec_read_settings();
        load_reason_read_settings();
        event_log_read_settings();
    }
    done = true;
    output_unlock();
}

void session_start(void) {
    pid_t nobody = 0;
    read_settings();
    if (!atomic_compare_exchange_strong(&owner, &nobody, getpid()))
        return;
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    signals_wrap();
    session_started = true;
    if (session_hang_time)
        watchdog_start();
}

void session_note_use(void) {
    output_lock();
    event_log_begin();
    output_unlock();
    session_used_gpu = true;
    if (session_hang_time) /* a forked child has lost the first one */
        watchdog_start();
}

bool session_is_ours(void) {
    return owner == getpid();
}

void subscriber_note_missed(const char *calls) {
    summary_add_blind_spot("%s", calls);
}

void subscriber_note_dlclose(const void *caller) {
    closed_files_note_dlclose(caller);
    if (session_started)
        rules_after_dlclose(caller);
}

static bool note_static_cudart(const struct loaded_object *object, void *unused) {
    (void)unused;
    return static_cudart_note_if_hidden(object);
}

/* Asked now, since after its exit handler the driver gives 4 whether or not it was ever started. */
void session_note_exit(void) {
    session_phase = PHASE_EXITING;
    session_exits_here = true;
    watchdog_note_exit();
    if (tracker.drivers[FATRT_BACKEND_CUDA] || getpid() != first_process)
        return;
    if (runtime_driver_is_running()) {
        summary_add_unwatched(
            "the CUDA driver's calls: it was started, but not through the preload. "
            "RTLD_DEEPBIND and dlvsym go around it");
    } else if (!session_started && event_log_is_wanted()) {
        output_lock();
        objects_any(note_static_cudart, NULL);
        output_unlock();
    }
}

void session_end(int status, bool in_haste) {
    char ending[32];
    if (!session_is_ours())
        return;
    session_in_haste = in_haste;
    snprintf(ending, sizeof ending, "exit %d", status & 0xff);
    if (status & 0xff)
        failures_note_bad_exit(status & 0xff);
    summary_end(ending);
}

static void on_last_exit_handler(int status, void *unused) {
    (void)unused;
    session_end(status, false);
}

/* A handler that is installed this early, and is not tied to our library, runs after every
 * library's destructors. */
__attribute__((constructor)) static void prepare(void) {
    int saved_errno = errno;
    first_process = getpid();
    read_settings();
    on_exit(on_last_exit_handler, NULL);
    errno = saved_errno;
}
