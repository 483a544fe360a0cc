/* Prints the model of the logs as text. */
#include "tools/cli/trace/render.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/tally.h"
#include "tools/cli/trace/long_names.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_LABELS = 8
};

const char *process_label(const struct logs *logs, const struct process *process,
                          struct text *label) {
    text_clear(label);
    describe_process(process->pid, process->rank, label);
    if (logs->has_several_hosts)
        text_add(label, " on %s", process->host);
    return label->chars;
}

/* The remarks that are printed as one: the first of those that are alike, and the others that come
 * from other processes than it does. */
struct group_link {
    const struct remark *remark;
    struct group_link *next, *last; /* `last` is null except in the first of a group */
};

/* Remarks are alike if they have the same key. It leaves out addresses, which differ from rank to
 * rank. */
static const char *key_of(const struct remark *remark, struct blob *key) {
    key->size = 0;
    blob_append_uint(key, remark->is_note ? 'n' : 'f', 1);
    blob_append_uint(key, remark->is_pending ? 'p' : '-', 1);
    for (enum finding_field field = FINDING_RULE; field <= FINDING_FUNCTION; field++) {
        const char *rest = remark->fields[field];
        for (const char *address; (address = strstr(rest, "0x"));
             rest = address + strspn(address, "x0123456789abcdef"))
            blob_append(key, (struct span){(const uint8_t *)rest, (size_t)(address + 2 - rest)});
        blob_append(key, span_of_string(rest));
        blob_append_uint(key, '\1', 1); /* which no field has */
    }
    blob_append_zeros(key, 1);
    return or_exit(key->failed ? NULL : key->data);
}

static void form_groups(const struct logs *logs, struct group_link *links) {
    struct tally alike = {0};
    struct blob key = {0};
    size_t index = 0;
    LOGS_EACH (const struct remark, remark, logs->remarks) {
        struct sum *row = or_exit(tally_find(&alike, key_of(remark, &key)));
        row->first = row->count++ ? row->first : index;
        struct group_link *first = &links[row->first];
        struct group_link *link = &links[index++];
        link->remark = remark;
        if (first->remark->at.process == remark->at.process) {
            link->last = link;
        } else {
            first->last->next = link;
            first->last = link;
        }
    }
    blob_free(&key);
    tally_free(&alike);
}

static void render_group(FILE *out, const struct logs *logs, const struct group_link *first) {
    static struct page page;
    struct text label;
    size_t processes = 0;
    uint64_t count = 0;
    page.length = 0;
    page_put_finding(&page, first->remark->fields, first->remark->is_note, demangle_long);
    page_put_string(&page, "  in:     ");
    for (const struct group_link *link = first; link; link = link->next) {
        count += link->remark->count;
        if (processes++ < MAX_LABELS) {
            page_put_string(&page, processes > 1 ? "; " : "");
            page_put_string(&page, process_label(logs, link->remark->at.process, &label));
        }
    }
    display_lines(out, page.chars);
    if (processes > MAX_LABELS)
        fprintf(out, "; and %zu more", processes - MAX_LABELS);
    if (count > processes)
        fprintf(out, " (%" PRIu64 " times)", count);
    fputs("\n\n", out);
}

void render_remarks(FILE *out, const struct logs *logs, bool only_pending) {
    size_t count = logs->remarks.size / sizeof(struct remark);
    struct group_link *links = or_exit(calloc(count + 1, sizeof *links));
    form_groups(logs, links);
    for (int notes = 0; notes < 2; notes++)
        for (size_t i = 0; i < count; i++)
            if (links[i].last && links[i].remark->is_note == notes &&
                (!only_pending || links[i].remark->is_pending))
                render_group(out, logs, &links[i]);
    free(links);
}

static void render_rule_counts(FILE *out, const struct logs *logs) {
    struct tally rules = {0};
    struct sum *rule = NULL;
    LOGS_EACH (const struct remark, remark, logs->remarks)
        if ((!remark->is_note || note_is_in_summary(remark->fields[FINDING_RULE])) &&
            (rule = tally_find(&rules, remark->fields[FINDING_RULE])))
            rule->count += remark->count;
    const struct sum *row = NULL;
    for (size_t i = 0; (row = tally_row(&rules, i)); i++) {
        fputs("  ", out);
        display_name(out, row->name);
        fprintf(out, ": %" PRIu64 " time%s\n", row->count, plural(row->count));
    }
    tally_free(&rules);
}

void render_summary(FILE *out, const struct logs *logs, const struct totals *totals,
                    bool lists_loads) {
    struct text line;
    size_t processes = logs_process_count(logs);
    text_clear(&line);
    describe_totals(totals, &line);
    if (processes > 1)
        text_add(&line, " of %zu processes", processes);
    describe_late_loads(totals, &line);
    fprintf(out, "fatrt trace: %s",
            processes       ? line.chars
            : totals->blind ? "nothing found, but not all was watched"
                            : "no findings, since no GPU was used");
    if (!lists_loads)
        render_longest_load(out, logs);
    fputc('\n', out);
    render_rule_counts(out, logs);
    render_waiting_ranks(out, logs);
    if (lists_loads)
        render_late_loads(out, logs);
    for (size_t i = 0; i < logs->blind_spots.count; i++) {
        fputs("  not seen: ", out);
        display_name(out, logs->blind_spots.items[i]);
        fputc('\n', out);
    }
}
