/* Calls that wait behind a kernel, for `fatrt trace` to explain and `fatrt warm` to prevent. The
 * kernel runs for $BUSY_MS, and not at all in the twin. */
#include "gpu.h"
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static cuda_stream streams[2];
static cuda_function slow;
static void *buffer, *code;

static void set_up(void) {
    MUST(gpu_start() || gpu_alloc(&buffer, 4096) || gpu_stream_create(&streams[0]) ||
         gpu_stream_create(&streams[1]));
    MUST(gpu_load(image, getenv("SLOW_KERNEL") ? getenv("SLOW_KERNEL") : "slow", &code, &slow));
}

static void start_server(void) {
    const char *busy = getenv("BUSY_MS");
    unsigned milliseconds = wrong && busy ? (unsigned)strtoul(busy, NULL, 10) : 0;
    MUST(gpu_launch_with(slow, 1, 1, 0, streams[0], ((void *[]){&milliseconds})));
}

static void first_request(void) {
    cuda_function empty = NULL;
    MUST(gpu_find(&empty, code, "empty") || gpu_launch(empty, streams[1]) ||
         gpu_stream_wait(streams[1]));
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void load(void) {
    set_up();
    start_server();
    double started = seconds();
    first_request();
    puts(seconds() - started > 0.3 ? "stalled" : "prompt");
    MUST(gpu_wait());
}

/* The kernel that is loaded is the slow one. */
static void slow_after_load(void) {
    cuda_function empty = NULL;
    MUST(gpu_start() || gpu_stream_create(&streams[0]) || gpu_stream_create(&streams[1]));
    MUST(gpu_load(image, "empty", &code, &empty) || gpu_launch(empty, streams[1]) ||
         gpu_find(&slow, code, "slow"));
    start_server();
    MUST(gpu_wait());
}

static void load_on_the_default_stream(void) {
    set_up();
    start_server();
    streams[1] = NULL;
    first_request();
}

static void unload(void) {
    set_up();
    start_server();
    MUST(gpu_unload(code));
}

static void release_buffer(void) {
    MUST(gpu_free(buffer));
}

static void free_memory(void) {
    set_up();
    start_server();
    release_buffer();
}

static void wait_for_it(void) {
    set_up();
    start_server();
    MUST(gpu_wait());
}

static void at_exit(void) {
    set_up();
    atexit(release_buffer);
    start_server();
}

static void *send_signal(void *number) {
    usleep(1700000);
    kill(getpid(), *(const int *)number);
    return NULL;
}

/* $SIGNAL ends the process: in the wrong way while it is blocked, and in the twin after it was. */
static void killed(void) {
    static int number;
    pthread_t thread;
    const char *name = getenv("SIGNAL");
    MUST(!name);
    number = (int)strtol(name, NULL, 10);
    setenv("BUSY_MS", wrong ? "4000" : "1350", 1);
    wrong = true;
    set_up();
    start_server();
    MUST(pthread_create(&thread, NULL, send_signal, &number));
    if (getenv("SLOW_KERNEL"))
        gpu_wait();
    else
        first_request();
    pause();
}

/* The twin loads its second kernel during start-up. */
static void late_load(void) {
    set_up();
    start_server();
    MUST(gpu_wait());
    usleep(wrong ? 1100000 : 0);
    first_request();
}

static void leave_main(void) {
    set_up();
    pthread_exit(NULL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(load),
                                                SCENARIO(slow_after_load),
                                                SCENARIO(load_on_the_default_stream),
                                                SCENARIO(unload),
                                                SCENARIO(free_memory),
                                                SCENARIO(wait_for_it),
                                                SCENARIO(at_exit),
                                                SCENARIO(killed),
                                                SCENARIO(late_load),
                                                SCENARIO(leave_main),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
