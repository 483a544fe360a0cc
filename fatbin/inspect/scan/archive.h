/* Reads the headers of an ar archive's members. */
#ifndef FATBIN_INSPECT_SCAN_ARCHIVE_H
#define FATBIN_INSPECT_SCAN_ARCHIVE_H

#include "util/span.h"

struct archive_member {
    struct span name;
    uint64_t start, size;
    uint64_t origin; /* for a thin member inside another archive, its header's offset there */
    bool is_table;   /* of symbols or names, which even a thin archive holds itself */
};

/* Reads the header at the cursor. The member may run past the end of the cursor's bytes. */
bool archive_read_member(struct cursor *cursor, struct span long_names,
                         struct archive_member *member);

#endif
