/* Mistakes with handles, contexts and images, for `fatrt trace` to find. */
#include "gpu.h"
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static cuda_stream stream;
static cuda_event event;
static cuda_function kernel;
static void *buffer, *code;

static void set_up(void) {
    MUST(gpu_start());
    MUST(gpu_stream_create(&stream) || gpu_event_create(&event) || gpu_alloc(&buffer, 4096));
}

static void start_over(void) {
    MUST(gpu_reset());
}

static void stale_stream(void) {
    set_up();
    if (wrong)
        start_over();
    MUST(gpu_stream_destroy(stream));
}

/* The launch before the reset puts the stream in the thread's cache of checked streams. */
static void stale_launch(void) {
    set_up();
    MUST(gpu_load(image, "empty", &code, &kernel) || gpu_launch(kernel, stream) || gpu_wait());
    if (wrong)
        start_over();
    MUST(gpu_start() || gpu_load(image, "empty", &code, &kernel) || gpu_launch(kernel, stream));
}

/* A real driver nearly always gives the new buffer the old one's address, but not every time. */
static void stale_free(void) {
    void *old = NULL;
    set_up();
    for (int tries = wrong ? 3 : 1; tries && buffer != old; tries--) {
        old = buffer;
        if (!wrong)
            MUST(gpu_free(old));
        start_over();
        set_up();
    }
    if (wrong)
        MUST(gpu_free(old));
    printf("the new buffer is %s\n", gpu_clear(buffer, 4096) ? "gone" : "intact");
}

static void forget_event(void) {
    MUST(gpu_event_destroy(event));
}

static void double_destroy(void) {
    set_up();
    forget_event();
    if (wrong)
        MUST(gpu_event_destroy(event));
}

/* Between the two, $LATER_RELEASES other events are made and destroyed. */
static void late_double_destroy(void) {
    const char *later_releases = getenv("LATER_RELEASES");
    cuda_event other = NULL;
    MUST(!later_releases);
    set_up();
    forget_event();
    MUST(gpu_event_create(&other));
    for (long left = strtol(later_releases, NULL, 10); left > 0; left--)
        MUST(gpu_event_destroy(other) || gpu_event_create(&other));
    if (wrong)
        gpu_event_destroy(event);
}

static void double_free(void) {
    set_up();
    for (int i = 0; i < (wrong ? 1001 : 1); i++)
        gpu_free(buffer);
}

static void stream_as_event(void) {
    set_up();
    gpu_event_wait(wrong ? (cuda_event)stream : event);
}

static void launch_unloaded(void) {
    set_up();
    MUST(gpu_load(image, "empty", &code, &kernel));
    if (wrong)
        MUST(gpu_unload(code));
    alarm(3); /* HIP 5.2 may wait for a lock in the kernel's freed record */
    gpu_launch(kernel, NULL);
    alarm(0);
}

static void launch_stub(void) {
    MUST(gpu_start() || gpu_load(image, "empty", &code, &kernel));
    gpu_launch(wrong ? (cuda_function)set_up : kernel, NULL);
}

static void free_at_exit(void) {
    if (gpu_free(buffer))
        _exit(9);
}

static void late_free(void) {
    if (!wrong)
        MUST(gpu_start());
    atexit(free_at_exit);
    set_up();
}

static void in_the_child(void) {
#ifdef FETCHED
    cuda_context context = NULL;
    MUST(getenv("ASK_FIRST") && cuCtxGetCurrent(&context)); /* as cudart does */
#endif
    MUST(gpu_stream_destroy(stream));
}

static void fork_with(void (*mistake)(void)) {
    int status = 0;
    if (fork() == 0) {
        if (wrong)
            mistake();
        exit(0);
    }
    MUST(wait(&status) < 0 || status);
}

static void use_in_child(void) {
    set_up();
    fork_with(in_the_child);
}

static void launch_thrice(void) {
    for (int i = 0; i < 3; i++)
        gpu_launch(kernel, stream);
}

static void launch_in_child(void) {
    set_up();
    MUST(gpu_load(image, "empty", &code, &kernel) || gpu_launch(kernel, stream));
    fork_with(launch_thrice);
}

/* Called from deeper in the stack than a launch was, where it could be mistaken for a call nested
 * in that launch. */
static int destroy_from_below(void) {
    volatile char depth[4096] = "";
    return gpu_stream_destroy(stream) + depth[0];
}

static void launch_destroyed(void) {
    set_up();
    MUST(gpu_load(image, "empty", &code, &kernel) || gpu_launch(kernel, stream));
    MUST(gpu_launch(kernel, stream) || (wrong && destroy_from_below()));
    gpu_launch(kernel, stream);
}

static void fault(void) {
    cuda_function last = NULL;
    set_up();
    MUST(gpu_load(image, "empty", &code, &kernel) ||
         gpu_load(image, wrong ? "fault" : "empty", &code, &last));
    MUST(gpu_launch(kernel, stream) || gpu_launch(kernel, stream) || gpu_launch(last, stream));
    gpu_wait();
    gpu_free(buffer);
}

static void load(void) {
    MUST(gpu_start());
    if (gpu_load(image, "empty", &code, &kernel) == 0)
        gpu_launch(kernel, NULL);
}

static void pile_up(void) {
    MUST(gpu_start());
    for (int i = 0; i < 2100; i++) {
        char *made = malloc(sizeof image);
        MUST(!made || gpu_load(memcpy(made, image, image_size + 1), "empty", &code, &kernel));
        MUST(!wrong && gpu_unload(code));
        free(made);
    }
}

/* Addresses pass from thread to thread as they are released and handed out again. */
static void *churn(void *unused) {
    MUST(gpu_start());
    const char *rounds = getenv("ROUNDS");
    for (long left = rounds ? strtol(rounds, NULL, 10) : 3000; left > 0; left--) {
        cuda_stream own = NULL;
        void *memory = NULL;
        MUST(gpu_stream_create(&own) || gpu_alloc(&memory, 256) || gpu_launch(kernel, own));
        MUST(gpu_free(memory) || gpu_stream_destroy(own));
    }
    return unused;
}

static void threads(void) {
    pthread_t others[4];
    MUST(gpu_start() || gpu_load(image, "empty", &code, &kernel));
    for (int i = 0; i < 4; i++)
        MUST(pthread_create(&others[i], NULL, churn, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(others[i], NULL);
}

static void crash(void) {
    set_up();
    if (wrong)
        raise(SIGSEGV);
}

static void killed(void) {
    double_free();
    raise(SIGKILL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(stale_stream),
                                                SCENARIO(stale_launch),
                                                SCENARIO(stale_free),
                                                SCENARIO(double_destroy),
                                                SCENARIO(late_double_destroy),
                                                SCENARIO(double_free),
                                                SCENARIO(stream_as_event),
                                                SCENARIO(launch_unloaded),
                                                SCENARIO(late_free),
                                                SCENARIO(use_in_child),
                                                SCENARIO(fault),
                                                SCENARIO(load),
                                                SCENARIO(pile_up),
                                                SCENARIO(threads),
                                                SCENARIO(killed),
                                                SCENARIO(crash),
                                                SCENARIO(launch_stub),
                                                SCENARIO(launch_in_child),
                                                SCENARIO(launch_destroyed),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
