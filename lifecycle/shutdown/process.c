/* Sets up this copy of the runtime, handles fork, and distinguishes exit from dlclose. */
#include "lifecycle/shutdown/process.h"

#include "lifecycle/api/callback.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/settings.h"
#include "lifecycle/core/thread.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/teardown.h"
#include "lifecycle/state/tracker.h"
#include "util/process/loader.h"
#include "util/process/log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* glibc links a hidden atexit into each object, which ties the handler to that object's dlclose.
 * Without this line we would get ThreadSanitizer's atexit, which runs the handler after its code is
 * unmapped. */
__asm__(".hidden atexit");

static _Atomic enum {
    COPY_NEW,
    COPY_READY,
    COPY_UNUSABLE
} state;
static atomic_bool exiting, fini_array_started;
static atomic_uint fork_depth;

unsigned process_fork_depth(void) {
    return fork_depth;
}

bool process_is_exiting(void) {
    return exiting;
}

void process_note_destructor(const void *address) {
    if (!exiting && !loader_can_unload(address))
        exiting = true;
}

/* dlclose runs an object's .fini_array before its atexit handlers; exit runs them after, unless
 * they were installed before main. */
__attribute__((destructor)) static void note_fini_array(void) {
    fini_array_started = true;
}

/* Our exit handler runs among the libraries' destructors if it was installed before main. This
 * marks the drivers whose own destructors have run by then. */
static void note_finalized_drivers(void) {
    for (size_t i = 0; i < BACKEND_SLOTS; i++) {
        struct driver *driver = tracker.drivers[i];
        if (driver && driver->library_address &&
            loader_lists_first(driver->library_address, &exiting))
            driver->deinitialized = true;
    }
}

static void exit_handler(void) {
    if (fini_array_started)
        process_note_destructor(&exiting);
    else
        exiting = true;
    if (fini_array_started && exiting)
        note_finalized_drivers();
    teardown_at_exit();
}

bool process_install_exit_handler(void) {
    return atexit(exit_handler) == 0;
}

static void after_fork_in_child(void) {
    fork_depth++;
    threads_free_others();
    if (tracker_note_fork())
        callbacks_cancel_hooks();
    teardown_note_fork();
    state_unlock();
}

static bool set_up(void) {
    unsigned copy_tag = 0;
    if (!threads_set_up(&copy_tag))
        return false;
    handles_set_up(copy_tag);
    log_set_up(&callbacks_log_sink);
    return pthread_atfork(state_lock, state_unlock, after_fork_in_child) == 0 &&
           process_install_exit_handler();
}

bool process_ready(void) {
    if (state == COPY_NEW) {
        state_lock();
        if (state == COPY_NEW)
            state = set_up() ? COPY_READY : COPY_UNUSABLE;
        state_unlock();
    }
    return state == COPY_READY;
}

/* `fatrt check` recognizes our constructors by the fatrt_ prefix. */
__attribute__((constructor(PRIORITY_TRACKER))) static void fatrt_open_copy(void) {
    if (process_ready() && settings_start_early())
        fatrt_start(FATRT_BACKEND_DEFAULT); /* a failure is logged, and repeats at first use */
}

/* At exit other threads may still be calling, so memory is freed only at dlclose. */
__attribute__((destructor(PRIORITY_TRACKER))) static void close_copy(void) {
    if (exiting || state != COPY_READY)
        return;
    state = COPY_UNUSABLE;
    callbacks_free();
    faults_free();
    tracker_free();
    handles_free();
    threads_free();
}
