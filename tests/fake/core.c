/* The fake driver's life, its devices, and the checks at the start of each call. */
#include "tests/fake/fake.h"

#include "util/process/deadline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct fake_control fake_control = {
    .version = 13000, .device_count = 2, .capability = 90, .trap_code = 719};

bool fake_is_hip;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool forked;
static _Atomic bool started, ended;
static PER_THREAD int capture_mode;

void fake_crash(const char *why) {
    fprintf(stderr, "fake driver: %s\n", why);
    abort();
}

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

static void note_fork(void) {
    forked = started;
    drop_lock();
}

__attribute__((constructor(101))) static void set_up(void) {
    pthread_atfork(take_lock, drop_lock, note_fork);
    if (getenv("FAKE_STRICT"))
        fake_control.strict = true;
    const char *init_code = getenv("FAKE_INIT_CODE");
    fake_control.init_code = init_code ? (int)strtol(init_code, NULL, 10) : 0;
}

/* Like the real one, it does not wait for a call that a signal has interrupted. */
static void end_driver(void) {
    ended = true;
    if (fake_control.strict && fake_control.stale_uses)
        fake_crash("a stale handle was used");
}

static int state_code(unsigned checks) {
    if (forked && (checks & CRASHES_FORKED))
        fake_crash("a forked child destroyed a stream");
    if (fake_is_hip && (forked || ended))
        fake_crash("HIP was called after its exit, or in a forked child");
    if (fake_is_hip && fake_fault(fake_current()))
        return fake_fault(fake_current());
    if (ended)
        return 4;
    if (!started || (forked && !(checks & WORKS_FORKED)))
        return 3;
    if ((checks & RUINS_CAPTURE) && capture_mode != CUDA_CAPTURE_RELAXED &&
        fake_ruin_captures(false))
        return 900;
    cuda_context context = fake_current();
    if (!(checks & NEEDS_CONTEXT))
        return 0;
    return !context ? 201 : !context->active ? 709 : fake_fault(context);
}

struct entry fake_enter(unsigned checks) {
    void (*before_call)(void) = fake_control.before_call;
    if (before_call)
        before_call();
    if (ended && !fake_is_hip)
        return (struct entry){4, 0, false};
    take_lock();
    fake_control.calls += !(checks & IS_QUESTION);
    bool fails = fake_control.fail_countdown > 0 && --fake_control.fail_countdown == 0;
    struct entry entry = {state_code(checks), fails ? fake_control.fail_code : 0, true};
    if (!entry.code && !(checks & IS_RELEASE))
        entry.code = entry.injected;
    return entry;
}

void fake_leave(const struct entry *entry) {
    if (entry->locked)
        drop_lock();
}

void fake_wait_until(int64_t time) {
    drop_lock();
    for (unsigned pauses = 0; pause_before(time, &pauses);) {
    }
    take_lock();
}

int cuInit(unsigned flags) {
    const char *visible =
        started ? NULL : getenv(fake_is_hip ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES");
    bool has_device = fake_control.device_count && !(visible && strcmp(visible, "none") == 0);
    int code = flags ? 1 : has_device ? fake_control.init_code : 100;
    if (code == FAKE_INIT_CRASHES)
        fake_crash("it was told to crash");
    if (code == FAKE_INIT_HANGS)
        for (;;)
            pause();
    take_lock();
    if (!started && !code)
        started = atexit(end_driver) == 0;
    drop_lock();
    if (code)
        return code;
    ENTER(NEEDS_DRIVER);
    return 0;
}

int cuDriverGetVersion(int *version) {
    *version = fake_control.version;
    return 0;
}

int cuGetErrorName(int code, const char **name) {
    *name = code == 719 ? "CUDA_ERROR_LAUNCH_FAILED" : "CUDA_ERROR_OF_THE_FAKE";
    return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    ENTER(*mode == CUDA_CAPTURE_RELAXED ? NEEDS_DRIVER : IS_RELEASE);
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return entry.injected;
}

int cuDeviceGetCount(int *count) {
    ENTER(NEEDS_DRIVER);
    *count = fake_control.device_count;
    return 0;
}

unsigned fake_capability(int device) {
    return device == 0 ? fake_control.capability : 80;
}

int cuDeviceGetName(char *name, int size, int device) {
    ENTER(NEEDS_DRIVER);
    snprintf(name, (size_t)size, "Fake GPU %d", device);
    return device < fake_control.device_count ? 0 : 101;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    ENTER(NEEDS_DRIVER);
    const int values[][2] = {{CUDA_DEVICE_MAJOR, (int)fake_capability(device) / 10},
                             {CUDA_DEVICE_MINOR, (int)fake_capability(device) % 10},
                             {CUDA_DEVICE_BLOCK_THREADS, 1024},
                             {CUDA_DEVICE_WARP_SIZE, 32},
                             {CUDA_DEVICE_MULTIPROCESSORS, 4},
                             {CUDA_DEVICE_SHARED_OPT_IN, SHARED_OPT_IN}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i][0] == attribute) {
            *value = values[i][1];
            return 0;
        }
    return 1;
}
