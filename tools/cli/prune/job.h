/* What `fatrt prune` was asked to do, and what it has done so far. */
#ifndef TOOLS_CLI_PRUNE_JOB_H
#define TOOLS_CLI_PRUNE_JOB_H

#include "fatbin/inspect/search/search.h"
#include "tools/cli/prune/report.h"

struct job {
    char *const *paths; /* they end with a null */
    const char *output; /* null without -o */
    bool is_dry_run;
    fatrt_prune_options options;
    struct search search; /* for the globs of --exclude, and for progress */
    struct report report;
};

#endif
