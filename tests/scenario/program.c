/* A program of threads, launches, kinds of memory and a plugin, which ends in one of several ways.
 * It is built on fatrt and on cudart.
 *
 * usage: program SEED PLUGIN
 * Just before it ends, it writes the time of CLOCK_MONOTONIC to standard output, as 8 bytes. */
#include "tests/scenario/plan.h"
#include "tests/scenario/steps.h"
#include "util/attributes.h"
#include "util/process/deadline.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define MUST(step) ((step) ? (void)0 : give_up(#step))

/* What one worker has. The graph allocates and frees, and stores its worker's number. */
struct worker {
    enum job job;
    int number;
    struct stream stream;
    struct memory result;
    struct graph graph;
};

static struct plan plan;
static struct memory lasting[MEMORY_KINDS];
static pthread_t workers[MAX_WORKERS];
static void *plugin;
static pid_t parent;
static atomic_bool ending, stopping;

/* The leak check locks the allocator, which a signal may have interrupted. */
EXPORTED int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return ends_by_signal(&plan) || getpid() != parent;
}

EXPORTED const char *__tsan_default_options(void);
const char *__tsan_default_options(void) {
    return "atexit_sleep_ms=0 report_signal_unsafe=0 report_thread_leaks=0";
}

static _Noreturn void give_up(const char *step) {
    dprintf(STDERR_FILENO, "failed: %s\n", step);
    _exit(3);
}

static bool launch_and_check(unsigned round) {
    struct memory memory;
    struct stream stream;
    int value = 0;
    if (!step_allocate((enum memory_kind)(round % MEMORY_KINDS), &memory) ||
        !step_create_stream(&stream) || !step_launch_set(stream, memory, (int)round) ||
        !step_wait(stream) || !step_read(memory, &value))
        return false;
    MUST(value == (int)round + BIAS);
    return step_destroy_stream(stream) && step_free(memory);
}

static bool set_scratch(struct stream stream) {
    struct memory scratch;
    return step_allocate_in_order(stream, &scratch) && step_launch_set(stream, scratch, 0) &&
           step_free_in_order(stream, scratch);
}

static bool capture(struct worker *worker) {
    return step_allocate(DEVICE, &worker->result) && step_create_stream(&worker->stream) &&
           step_begin_capture(worker->stream) && set_scratch(worker->stream) &&
           step_launch_set(worker->stream, worker->result, worker->number) &&
           step_end_capture(worker->stream, &worker->graph);
}

static bool launch_graph_and_check(const struct worker *worker) {
    int value = 0;
    if (!step_launch_set(worker->stream, worker->result, -1) || !set_scratch(worker->stream) ||
        !step_launch_graph(worker->stream, worker->graph) || !step_wait(worker->stream) ||
        !step_read(worker->result, &value))
        return false;
    MUST(value == worker->number + BIAS);
    return true;
}

static bool read_host_memory(void) {
    MUST(*(volatile int *)lasting[PINNED].address == BIAS);
    MUST(*(volatile int *)lasting[MANAGED].address == BIAS);
    return true;
}

static bool do_job(const struct worker *worker, unsigned round) {
    enum job job = worker->job;
    int value = 0;
    return job == JOB_LAUNCH      ? launch_and_check(round)
           : job == JOB_READ_HOST ? read_host_memory()
           : job == JOB_GRAPH     ? launch_graph_and_check(worker)
           : job == JOB_WAIT      ? step_wait_for_device()
                                  : step_read(lasting[DEVICE], &value);
}

static void *work(void *worker) {
    for (unsigned round = 0; !stopping; round++) {
        if (!do_job(worker, round)) {
            MUST(ending);
            break;
        }
        usleep(100);
    }
    return NULL;
}

static void exit_handler(void) {
    if (getpid() != parent)
        return;
    stopping = plan.joins_workers;
    for (unsigned i = 0; plan.joins_workers && i < plan.workers; i++)
        pthread_join(workers[i], NULL);
    MUST(may_work_at_exit(&plan) ? launch_and_check(1) : read_host_memory());
}

static void close_plugin(void) {
    if (getpid() == parent)
        dlclose(plugin);
}

static void late_destructor(void) {
    if (getpid() != parent)
        return;
    usleep(1000); /* so that the workers meet a driver that has gone */
    read_host_memory();
    if (may_work_at_exit(&plan) && plan.workers == 0)
        step_free(lasting[DEVICE]);
}

static void use_plugin(const char *path) {
    MUST(plugin = dlopen(path, RTLD_NOW));
    plugin_fn *launch = __extension__(plugin_fn *) dlsym(plugin, "plugin_launch");
    MUST(launch());
    if (plan.plugin == PLUGIN_CLOSED)
        close_plugin();
    if (plan.plugin == PLUGIN_CLOSED_AT_EXIT)
        atexit(close_plugin);
}

static void fork_and_wait(void) {
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        exit(0);
    MUST(waitpid(child, &status, 0) == child && status == 0);
}

static void note_ending(void) {
    int64_t now = clock_now();
    ending = true;
    MUST(write(STDOUT_FILENO, &now, sizeof now) == sizeof now);
}

static void *exit_on_thread(void *unused) {
    (void)unused;
    note_ending();
    exit(0);
}

static void exit_on_signal(int number) {
    (void)number;
    note_ending();
    exit(0);
}

static _Noreturn void wait_for_signal(const sigset_t *alarm) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = exit_on_signal}, NULL);
    pthread_sigmask(SIG_UNBLOCK, alarm, NULL);
    ualarm(plan.delay_us, 200000); /* it repeats, since ThreadSanitizer can lose a signal */
    for (unsigned round = 0;; round++) {
        void *volatile block = plan.ending == END_SIGNAL_IN_MALLOC ? malloc(5000) : NULL;
        free(block);
        if (plan.ending == END_SIGNAL_IN_LAUNCHES)
            MUST(launch_and_check(round));
        if (plan.ending == END_SIGNAL_WHILE_IDLE)
            usleep(1000);
    }
}

/* One worker's wait for the device would invalidate another's capture, so those come first. */
static void start_workers(void) {
    static struct worker states[MAX_WORKERS];
    for (unsigned i = 0; i < plan.workers; i++) {
        states[i] = (struct worker){.job = plan.jobs[i], .number = (int)i};
        MUST(plan.jobs[i] != JOB_GRAPH || capture(&states[i]));
    }
    for (unsigned i = 0; i < plan.workers; i++)
        MUST(pthread_create(&workers[i], NULL, work, &states[i]) == 0);
}

static void set_up(const char *plugin_path) {
    struct stream stream;
    if (plan.late_destructor)
        atexit(late_destructor);
    MUST(step_start());
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        MUST(step_allocate((enum memory_kind)kind, &lasting[kind]) &&
             step_launch_set((struct stream){0}, lasting[kind], 0));
    MUST(step_wait_for_device() && step_create_stream(&stream));
    if (plan.handler)
        MUST(step_at_exit(exit_handler));
    start_workers();
    if (plan.plugin != PLUGIN_NONE)
        use_plugin(plugin_path);
    if (plan.forks)
        fork_and_wait();
    if (plan.long_kernel)
        MUST(step_launch_slow(stream, LONG_KERNEL_MS));
    if (plan.open_capture)
        MUST(step_create_stream(&stream) && step_begin_capture(stream) &&
             step_launch_set(stream, lasting[DEVICE], 0));
}

/* The runner starts it with SIGALRM blocked, so that no other thread gets that signal. */
int main(int argc, char **argv) {
    sigset_t alarm;
    pthread_t thread;
    MUST(argc == 3 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    plan = plan_of(strtoull(argv[1], NULL, 10));
    parent = getpid();
    set_up(argv[2]);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    if (ends_by_signal(&plan))
        wait_for_signal(&alarm);
    usleep(plan.delay_us);
    if (plan.ending == END_EXIT_ON_THREAD)
        MUST(pthread_create(&thread, NULL, exit_on_thread, NULL) == 0 &&
             !pthread_join(thread, NULL));
    note_ending();
    if (plan.ending == END_WITHOUT_HANDLERS)
        _exit(0);
    return 0;
}
