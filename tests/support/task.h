/* A thread that a test stops at a known point, so that a race always has the same order. */
#ifndef TESTS_SUPPORT_TASK_H
#define TESTS_SUPPORT_TASK_H

#include "tests/support/test.h"

#include <pthread.h>
#include <stdatomic.h>

typedef fatrt_status task_body(void);

struct task {
    pthread_t thread;
    task_body *body;
    long calls_before_pause;
    _Atomic long thread_id; /* the kernel's; 0 until the thread runs */
    atomic_bool paused, resumed, returned;
    fatrt_status status;
};

/* Runs `body` on a new thread until it calls task_pause. False if it returns first. */
bool task_run_to_pause(struct task *task, task_body *body);

/* The same, but it pauses as it enters the fake driver for the `call`th time, counting from 1. */
bool task_run_to_driver_call(struct task *task, task_body *body, long call);

/* Runs `body` on a new thread until that keeps sleeping. False if it returns first. A slow machine
 * cannot make this false for a body that waits. */
bool task_run_until_blocked(struct task *task, task_body *body);

/* On a task's thread, waits for task_finish. On any other, does nothing. */
void task_pause(void);

/* Lets the task go on, joins its thread, and gives what the body returned. */
fatrt_status task_finish(struct task *task);

#endif
