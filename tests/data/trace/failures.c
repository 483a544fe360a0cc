/* Calls that fail, for `fatrt trace` to explain. */
#include "gpu.h"
#include "scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static cuda_stream stream;
static cuda_function kernel;
static void *buffer, *code;

static void set_up(void) {
    MUST(gpu_start() || gpu_stream_create(&stream) || gpu_alloc(&buffer, 4096));
    MUST(gpu_load(image, "empty", &code, &kernel));
}

static void in_a_thread(void *(*run)(void *)) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL));
}

static void start(void) {
    for (int i = 0; i < 2; i++)
        if (gpu_start())
            puts("no GPU");
}

static void start_or_give_up(void) {
    exit(gpu_start() != 0);
}

static void other_call(void) {
    set_up();
    for (int i = 0; i < 3; i++)
        gpu_use_device(wrong ? 99 : 0);
}

/* A failure after which the program goes on with its work is not why it ends badly. */
static void give_up(void) {
    set_up();
    gpu_use_device(99);
    if (!wrong)
        MUST(gpu_launch(kernel, stream) || gpu_wait());
    exit(3);
}

static void lookup(void) {
    set_up();
    gpu_load(image, wrong ? "thru_shared" : "through_shared", &code, &kernel);
}

static void too_many_threads(void) {
    set_up();
    gpu_launch_with(kernel, 1, wrong ? 2048 : 64, 0, stream, NULL);
}

static void too_much_shared(void) {
    set_up();
    gpu_launch_with(kernel, 1, 1, wrong ? 100000 : 1000, stream, NULL);
}

static void empty_grid(void) {
    set_up();
    gpu_launch_with(kernel, !wrong, 1, 0, stream, NULL);
}

static void *trim_cache(void *unused) {
    MUST(gpu_start());
    gpu_free(buffer);
    return unused;
}

static void capture(void) {
    void *graph = NULL;
    set_up();
    MUST(gpu_launch(kernel, stream) || gpu_wait());
    MUST(gpu_capture_begin(stream) || gpu_launch(kernel, stream));
    if (wrong)
        in_a_thread(trim_cache);
    gpu_launch(kernel, stream);
    MUST(!gpu_capture_end(stream, &graph) == wrong);
}

static void *prefetch(void *unused) {
    if (!wrong)
        MUST(gpu_start());
    for (int i = 0; i < 20; i++)
        gpu_alloc(&buffer, 4096);
    return unused;
}

static void no_context(void) {
    set_up();
    in_a_thread(prefetch);
}

static void hide_devices(void) {
    MUST(setenv("CUDA_VISIBLE_DEVICES", "-1", 1));
}

/* The twin sets it for a child, and then puts it back. */
static void late_variable(void) {
    MUST(unsetenv("CUDA_VISIBLE_DEVICES"));
    set_up();
    hide_devices();
    MUST(!wrong && unsetenv("CUDA_VISIBLE_DEVICES"));
    MUST(gpu_alloc(&buffer, 4096));
}

static void pick_device(void) {
    gpu_use_device(0);
}

static void other_call_in_child(void) {
    set_up();
    if (fork() == 0) {
        if (wrong)
            pick_device();
        _exit(0);
    }
    MUST(wait(NULL) < 0);
}

static atomic_int stage;

static void *work_until_exit(void *unused) {
    MUST(gpu_start());
    for (stage = 1; stage != 2;)
        usleep(1000);
    gpu_clear(buffer, 4096);
    stage = 3;
    return unused;
}

static void finish_worker(void) {
    for (stage = stage == 1 ? 2 : 3; stage != 3;)
        usleep(1000);
}

static void exit_with_worker(void) {
    pthread_t worker;
    atexit(finish_worker);
    set_up();
    MUST(pthread_create(&worker, NULL, work_until_exit, NULL) || pthread_detach(worker));
    while (stage != 1)
        usleep(1000);
    if (!wrong)
        finish_worker();
}

static void report_on(void *memory) {
    printf("the new buffer is %s\n", gpu_clear(memory, 4096) ? "gone" : "intact");
}

static void free_allocate_free(void) {
    void *fresh = NULL;
    set_up();
    MUST(gpu_free(buffer) || gpu_alloc(&fresh, 4096));
    if (wrong)
        gpu_free(buffer);
    report_on(fresh);
}

static void many_stale_frees(void) {
    static void *old[1000];
    void *fresh = NULL;
    MUST(gpu_start());
    for (size_t i = 0; i < 1000; i++)
        MUST(gpu_alloc(&old[i], 4096));
    MUST((wrong && gpu_reset()) || gpu_start() || gpu_alloc(&fresh, 4096));
    for (size_t i = 0; i < 1000; i++)
        gpu_free(old[i]);
    report_on(fresh);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(start),
                                                SCENARIO(start_or_give_up),
                                                SCENARIO(other_call),
                                                SCENARIO(give_up),
                                                SCENARIO(lookup),
                                                SCENARIO(too_many_threads),
                                                SCENARIO(too_much_shared),
                                                SCENARIO(empty_grid),
                                                SCENARIO(capture),
                                                SCENARIO(no_context),
                                                SCENARIO(late_variable),
                                                SCENARIO(other_call_in_child),
                                                SCENARIO(exit_with_worker),
                                                SCENARIO(free_allocate_free),
                                                SCENARIO(many_stale_frees),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
