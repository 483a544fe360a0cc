/* Looks up the source lines of addresses in many files, and remembers them. */
#ifndef TOOLS_CLI_TRACE_LINE_TABLE_H
#define TOOLS_CLI_TRACE_LINE_TABLE_H

#include "util/blob.h"

/* An address in one build of a file. */
struct code_address {
    struct span identity, path;
    uint64_t offset;
    bool is_unnamed; /* the file's symbols gave no function for it */
};

/* Starts zeroed. */
struct line_table {
    void *files, *lines; /* tsearch trees */
    struct blob waiting; /* the files that have addresses to look up */
};

/* What describe_source_line gives. It is "" for a new address, until line_table_fill has run. */
const char *line_table_find(struct line_table *table, const struct code_address *address);

/* Looks up the new addresses. A file that takes more than `file_ms`, or that crashes libdw, gives
 * no more lines. `deadline` is by clock_now, and limits all the files together. */
void line_table_fill(struct line_table *table, int file_ms, int64_t deadline);

void line_table_free(struct line_table *table);

#endif
