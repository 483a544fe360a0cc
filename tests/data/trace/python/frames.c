/* Calls the reader of Python's frames in the situations that a script cannot bring about. */
#include "tests/data/trace/python/frames.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

enum {
    MAX_SAMPLES = 4096,
    TIMED_ROUNDS = 200,
    TIMED_CALLS = 500
};

struct object;
typedef struct object *evaluator(struct object *thread, struct object *frame, int is_throwing);

static _Atomic(const struct python_stack *) samples[MAX_SAMPLES];
static _Atomic size_t sample_count;
static evaluator *default_evaluator;
static _Atomic long evaluated;

const struct python_stack *frames_capture(void) {
    return python_stack_capture();
}

const char *frames_gap(void) {
    return python_stack_gap();
}

const char *frames_describe(const struct python_stack *stack) {
    static _Thread_local struct text text;
    text_clear(&text);
    python_stack_describe(stack, &text);
    return text.chars;
}

const char *frames_here(void) {
    return frames_describe(python_stack_capture());
}

static void *capture_into(void *stack) {
    *(const struct python_stack **)stack = python_stack_capture();
    return NULL;
}

const struct python_stack *frames_of_native_thread(void) {
    const struct python_stack *stack = NULL;
    pthread_t thread;
    if (pthread_create(&thread, NULL, capture_into, (void *)&stack) || pthread_join(thread, NULL))
        abort();
    return stack;
}

const struct python_stack *frames_with_word(uintptr_t *address, uintptr_t value) {
    uintptr_t before = *address;
    *address = value;
    const struct python_stack *stack = python_stack_capture();
    *address = before;
    return stack;
}

static double nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double frames_cost(void) {
    double best = 1e9;
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        double start = nanoseconds_now();
        for (int i = 0; i < TIMED_CALLS; i++)
            python_stack_capture();
        double each = (nanoseconds_now() - start) / TIMED_CALLS;
        best = each < best ? each : best;
    }
    return best;
}

static void take_sample(int number) {
    (void)number;
    const struct python_stack *stack = python_stack_capture(); /* NOLINT(bugprone-signal-handler) */
    if (stack && sample_count < MAX_SAMPLES)
        samples[sample_count++] = stack;
}

void frames_sample_every(long microseconds) {
    struct timeval interval = {.tv_usec = microseconds};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_sample, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
}

const struct python_stack *frames_sample(size_t index) {
    return index < sample_count ? samples[index] : NULL;
}

void frames_capture_forever(void) {
    for (;;)
        python_stack_capture();
}

static void print_stack(void) {
    printf("exit handler: [%s]\n", frames_here());
}

void frames_print_at_exit(void) {
    if (atexit(print_stack))
        abort();
}

static struct object *evaluate(struct object *thread, struct object *frame, int is_throwing) {
    evaluated++;
    return default_evaluator(thread, frame, is_throwing);
}

void frames_set_evaluator(void) {
    struct object *(*interpreter)(void) = dlsym(RTLD_DEFAULT, "PyInterpreterState_Get");
    void (*set)(struct object *, evaluator *) =
        dlsym(RTLD_DEFAULT, "_PyInterpreterState_SetEvalFrameFunc");
    default_evaluator = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
    set(interpreter(), evaluate);
}

long frames_evaluated(void) {
    return evaluated;
}
