/* Keeps the rows of the report of `fatrt prune`, and adds them up. */
#include "tools/cli/prune/report.h"

#include "tools/cli/common/command.h"

#include <stdio.h>
#include <stdlib.h>

struct row *report_add(struct report *report, const char *path, uint64_t size) {
    struct row **slot = or_exit(blob_add_item(&report->rows, sizeof(struct row *)));
    *slot = or_exit(malloc(sizeof **slot));
    **slot = (struct row){.size_before = size, .size_after = size};
    (*slot)->path = string_list_add(&(*slot)->strings, path);
    return *slot;
}

struct row *report_row(const struct report *report, size_t index) {
    struct row *const *slot = blob_item(&report->rows, index, sizeof(struct row *));
    return slot ? *slot : NULL;
}

static void free_row(struct row *row) {
    string_list_free(&row->notes);
    string_list_free(&row->strings);
    free(row);
}

void report_trim(struct report *report) {
    struct blob kept = {0};
    struct row *row = NULL;
    for (size_t i = 0; (row = report_row(report, i)); i++)
        if (row->outcome == OUTCOME_NO_CODE && !row->is_named)
            free_row(row);
        else
            *(struct row **)or_exit(blob_add_item(&kept, sizeof(struct row *))) = row;
    blob_free(&report->rows);
    report->rows = kept;
}

void row_fail(struct row *row) {
    row->outcome = OUTCOME_FAILED;
    row->size_after = row->size_before;
    row->work = (fatrt_prune_info){0};
    string_list_free(&row->notes);
}

void report_fail(struct report *report, struct row *row) {
    struct row *member = NULL;
    for (size_t i = 0; (member = report_row(report, i)); i++)
        if (member->wheel == row->path && member->outcome == OUTCOME_CHANGED)
            row_fail(member);
    row_fail(row);
}

void report_free(struct report *report) {
    struct row *row = NULL;
    for (size_t i = 0; (row = report_row(report, i)); i++)
        free_row(row);
    blob_free(&report->rows);
}

static void add_row(struct totals *totals, const struct row *row) {
    if (!row->wheel) {
        totals->counts[row->outcome]++;
        totals->size_after += row->size_after - row->size_before;
    }
    if (row->outcome == OUTCOME_VENDOR) {
        totals->vendor_count++;
        totals->vendor_saving += row->vendor_saving;
        totals->has_vendor_member |= row->wheel != NULL;
    }
    if (row->work.oldest_driver > (totals->driver ? totals->driver->work.oldest_driver : 0))
        totals->driver = row;
    if (row->work.oldest_hip > (totals->hip ? totals->hip->work.oldest_hip : 0))
        totals->hip = row;
    totals->uncompiled += row->work.uncompiled;
    totals->has_match |= row->has_match;
    totals->has_failed |= row->outcome == OUTCOME_FAILED;
    totals->has_named_miss |= row->is_named && !row->has_match;
}

struct totals report_totals(const struct report *report) {
    struct totals totals = {.size_after = report->input_size, .has_failed = report->has_failed};
    const struct row *row = NULL;
    for (size_t i = 0; (row = report_row(report, i)); i++)
        add_row(&totals, row);
    return totals;
}

struct version_name hip_version_name(uint32_t version) {
    struct version_name name;
    snprintf(name.chars, sizeof name.chars, "%u.%u", version / 100, version % 100);
    return name;
}
