/* The report of `fatrt prune`: a row for each file with GPU code, and their totals. */
#ifndef TOOLS_CLI_PRUNE_REPORT_H
#define TOOLS_CLI_PRUNE_REPORT_H

#include "fatbin/inspect/check/releases.h"
#include "tools/cli/common/string_list.h"

#include <fatrt/inspect.h>

enum outcome {
    OUTCOME_FAILED, /* an error has been printed */
    OUTCOME_CHANGED,
    OUTCOME_UNCHANGED,
    OUTCOME_VENDOR,
    OUTCOME_NO_MATCH,
    OUTCOME_NO_CODE,
    OUTCOME_OTHER_PACKAGE, /* one that is not a wheel */
    OUTCOME_OUTSIDE_LINK,  /* a symbolic link to what was not pruned */
    OUTCOME_COUNT
};

struct row {
    const char *path;
    const char *output; /* null without -o, and for a member */
    const char *wheel;  /* that it is a member of, or null */
    enum outcome outcome;
    bool is_named;
    bool has_match; /* some of its code is for the GPUs, or none was given */
    uint64_t size_before, size_after;
    uint64_t vendor_saving;
    fatrt_prune_info work; /* zeros for a wheel */
    struct string_list notes, strings;
};

/* Starts zeroed. */
struct report {
    struct blob rows;    /* of struct row *; a wheel's members follow it */
    uint64_t input_size; /* of all files, each counted once */
    bool has_failed;     /* for a cause that has no row */
};

/* Its outcome is a failure until it gets another. */
struct row *report_add(struct report *report, const char *path, uint64_t size);
/* Null past the last. */
struct row *report_row(const struct report *report, size_t index);
/* Removes the rows that are about nothing that matters. */
void report_trim(struct report *report);
void row_fail(struct row *row);
/* Does that for a wheel, and for the members of it that were changed. */
void report_fail(struct report *report, struct row *row);
void report_free(struct report *report);

struct totals {
    size_t counts[OUTCOME_COUNT]; /* of the rows that are no members */
    uint64_t size_after;
    size_t uncompiled;
    size_t vendor_count; /* members too */
    uint64_t vendor_saving;
    bool has_vendor_member;
    const struct row *driver, *hip; /* the rewritten files that need the newest; or null */
    bool has_match, has_failed;
    bool has_named_miss; /* a named file has nothing for the GPUs */
};

struct totals report_totals(const struct report *report);

/* 603 gives "6.3". */
struct version_name hip_version_name(uint32_t version);

struct job;
void report_print(const struct job *job, const struct totals *totals);
void report_write_json(const struct job *job, const struct totals *totals);

#endif
