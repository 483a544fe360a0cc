/* Runs tasks on a few threads, starting them in the order in which they were added. */
#include "tools/cli/prune/task_queue.h"

#include "tools/cli/common/command.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void run(struct task *task) {
    task->run(task);
    sem_post(&task->done);
}

/* Each thread ends at one of the nulls after the last task. */
static void *work(void *data) {
    struct task_queue *queue = data;
    struct task *task = NULL;
    while (TEMP_FAILURE_RETRY(sem_wait(&queue->waiting)) == 0 &&
           (task = queue->tasks[queue->next++]))
        run(task);
    return NULL;
}

void task_queue_start(struct task_queue *queue, size_t capacity, size_t thread_count) {
    *queue = (struct task_queue){.tasks = (struct task **)or_exit(
                                     calloc(capacity + MAX_QUEUE_THREADS, sizeof(struct task *)))};
    sem_init(&queue->waiting, 0, 0);
    while (queue->thread_count < thread_count &&
           pthread_create(&queue->threads[queue->thread_count], NULL, work, queue) == 0)
        queue->thread_count++;
}

void task_queue_add(struct task_queue *queue, struct task *task) {
    sem_init(&task->done, 0, 0);
    queue->tasks[queue->count++] = task;
    if (queue->thread_count)
        sem_post(&queue->waiting);
    else
        run(task);
}

void task_wait(struct task *task) {
    TEMP_FAILURE_RETRY(sem_wait(&task->done));
}

void task_queue_finish(struct task_queue *queue) {
    for (size_t i = 0; i < queue->thread_count; i++)
        sem_post(&queue->waiting);
    while (queue->thread_count)
        pthread_join(queue->threads[--queue->thread_count], NULL);
    sem_destroy(&queue->waiting);
    free((void *)queue->tasks);
}
