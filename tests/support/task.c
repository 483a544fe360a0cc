/* A thread that a test stops at a known point, so that a race always has the same order. */
#include "tests/support/task.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 500,
    /* One look could find a thread asleep on a lock that it is about to get. */
    LOOKS_WHILE_ASLEEP = 20
};

static _Thread_local struct task *this_task;

static void *run_task(void *argument) {
    struct task *task = this_task = argument;
    task->thread_id = syscall(SYS_gettid);
    task->status = task->body();
    task->returned = true;
    return NULL;
}

static void start(struct task *task, task_body *body, long calls_before_pause) {
    *task = (struct task){.body = body, .calls_before_pause = calls_before_pause};
    CHECK(!pthread_create(&task->thread, NULL, run_task, task), "no thread");
}

static bool wait_for_pause(const struct task *task) {
    while (!task->paused && !task->returned)
        usleep(POLL_MICROSECONDS);
    return task->paused;
}

void task_pause(void) {
    if (!this_task)
        return;
    this_task->paused = true;
    while (!this_task->resumed)
        usleep(POLL_MICROSECONDS);
}

bool task_run_to_pause(struct task *task, task_body *body) {
    start(task, body, 0);
    return wait_for_pause(task);
}

static void count_driver_call(void) {
    if (this_task && --this_task->calls_before_pause == 0)
        task_pause();
}

bool task_run_to_driver_call(struct task *task, task_body *body, long call) {
    fake->before_call = count_driver_call;
    start(task, body, call);
    return wait_for_pause(task);
}

static bool is_asleep(const struct task *task) {
    char path[64];
    char state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", task->thread_id);
    FILE *file = fopen(path, "r");
    if (!file) /* the thread has not started, or has ended */
        return false;
    bool asleep = fscanf(file, "%*s (%*[^)]) %c", &state) == 1 && state == 'S';
    fclose(file);
    return asleep;
}

bool task_run_until_blocked(struct task *task, task_body *body) {
    start(task, body, 0);
    for (int looks = 0; looks < LOOKS_WHILE_ASLEEP && !task->returned; looks += is_asleep(task))
        usleep(POLL_MICROSECONDS);
    return !task->returned;
}

fatrt_status task_finish(struct task *task) {
    task->resumed = true;
    CHECK(!pthread_join(task->thread, NULL), "no join");
    return task->status;
}
