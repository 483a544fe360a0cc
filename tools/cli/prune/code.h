/* Prunes one file of GPU code with the library, and fills in its row of the report. */
#ifndef TOOLS_CLI_PRUNE_CODE_H
#define TOOLS_CLI_PRUNE_CODE_H

#include "tools/cli/prune/job.h"

/* The functions print an error on failure. Close it after a failure too. */
struct code {
    struct row *row;
    fatrt_file *file;
    fatrt_prune *prune;
};

/* Reads the file at `location`, and sets the row's outcome. */
bool code_open(struct code *code, const struct job *job, struct row *row, const char *location);
/* For a row that is changed. A failure to write is reported under the name `destination`. */
bool code_write(const struct code *code, int file, const char *destination);
void code_close(struct code *code);

#endif
