/* Does a job for each image of a file, on several threads, with the output in order. */
#ifndef TOOLS_CLI_INSPECT_PARALLEL_H
#define TOOLS_CLI_INSPECT_PARALLEL_H

#include "tools/cli/inspect/inputs.h"

#include <stdio.h>

struct image_job {
    const struct input *input;
    size_t index;
    const fatrt_image *image;
    fatrt_reader *reader;
    FILE *out; /* on its way to standard output */
};

/* It complains of its own trouble, and returns false then. */
typedef bool image_worker(struct command_search *search, const struct image_job *job);

/* False if any job was. */
bool for_each_image(struct command_search *search, const struct input *input, image_worker *worker);

/* Complains of the reader's latest failure. Returns false. */
bool job_failed(const struct image_job *job);

#endif
