/* Copies the files that stay whole on a thread of its own, while the others are pruned. */
#ifndef TOOLS_CLI_PRUNE_COPIER_H
#define TOOLS_CLI_PRUNE_COPIER_H

#include "tools/cli/prune/plan.h"

#include <pthread.h>
#include <semaphore.h>

struct copier {
    const struct job *job;
    struct copy_task *tasks;
    size_t count;
    sem_t waiting;
    pthread_t thread;
    bool has_thread, has_failed;
};

/* It has room for each entry of the plan once. */
void copier_start(struct copier *copier, const struct job *job, const struct plan *plan);
/* The names of one file share `first_copy`, which starts null. The copier sets it, and makes the
 * later names hard links. */
void copier_add(struct copier *copier, const struct entry *entry, const char **first_copy);
/* Waits for all copies. False if any has printed an error. */
bool copier_finish(struct copier *copier);

#endif
