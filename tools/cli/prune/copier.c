/* Copies the files that stay whole on a thread of its own, while the others are pruned. */
#include "tools/cli/prune/copier.h"

#include "tools/cli/common/command.h"
#include "tools/cli/prune/result.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The last has no entry. */
struct copy_task {
    const struct entry *entry;
    const char **first_copy;
};

static bool run_task(const struct job *job, const struct copy_task *task) {
    if (*task->first_copy)
        return result_link(job, task->entry, *task->first_copy);
    if (result_copy(job, task->entry, task->entry->path))
        *task->first_copy = task->entry->destination;
    return *task->first_copy;
}

static void *run_tasks(void *data) {
    struct copier *copier = data;
    for (const struct copy_task *task = copier->tasks;
         TEMP_FAILURE_RETRY(sem_wait(&copier->waiting)) == 0 && task->entry; task++)
        copier->has_failed |= !run_task(copier->job, task);
    return NULL;
}

void copier_start(struct copier *copier, const struct job *job, const struct plan *plan) {
    size_t room = plan->entries.size / sizeof(struct entry) + 1;
    *copier = (struct copier){.job = job, .tasks = or_exit(calloc(room, sizeof *copier->tasks))};
    sem_init(&copier->waiting, 0, 0);
    copier->has_thread = pthread_create(&copier->thread, NULL, run_tasks, copier) == 0;
}

void copier_add(struct copier *copier, const struct entry *entry, const char **first_copy) {
    copier->tasks[copier->count++] = (struct copy_task){entry, first_copy};
    sem_post(&copier->waiting);
}

bool copier_finish(struct copier *copier) {
    sem_post(&copier->waiting);
    if (copier->has_thread)
        pthread_join(copier->thread, NULL);
    else
        run_tasks(copier);
    sem_destroy(&copier->waiting);
    free(copier->tasks);
    return !copier->has_failed;
}
