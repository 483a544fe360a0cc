/* Runs tasks on a few threads, starting them in the order in which they were added. */
#ifndef TOOLS_CLI_PRUNE_TASK_QUEUE_H
#define TOOLS_CLI_PRUNE_TASK_QUEUE_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

enum {
    MAX_QUEUE_THREADS = 4
};

/* It is the first field of the caller's struct. */
struct task {
    void (*run)(struct task *self);
    sem_t done;
};

struct task_queue {
    struct task **tasks;
    size_t count;
    _Atomic size_t next;
    sem_t waiting;
    pthread_t threads[MAX_QUEUE_THREADS];
    size_t thread_count;
};

/* It takes up to `capacity` tasks in all. If no thread starts, each runs when it is added. */
void task_queue_start(struct task_queue *queue, size_t capacity, size_t thread_count);
void task_queue_add(struct task_queue *queue, struct task *task);
/* Call it at most once for a task. */
void task_wait(struct task *task);
/* Waits for all the tasks. */
void task_queue_finish(struct task_queue *queue);

#endif
