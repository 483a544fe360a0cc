/* Prunes one regular file of the plan, according to what it holds. */
#ifndef TOOLS_CLI_PRUNE_FILE_H
#define TOOLS_CLI_PRUNE_FILE_H

#include "tools/cli/prune/plan.h"
#include "tools/cli/prune/task_queue.h"

/* One file, under the first of its names. Starts zeroed. */
struct file_task {
    struct task task;
    const struct job *job;
    const struct entry *entry;
    struct row *row; /* null if it needs none */
    bool is_queued;
};

/* Adds its row if it needs one, and prunes it: a large file on the queue, and any other at once.
 * Only a file that is changed is written. */
void file_prune(struct job *job, const struct entry *entry, struct task_queue *queue,
                struct file_task *task);

/* Waits for it if need be. */
enum outcome file_outcome(struct file_task *task);

#endif
