/* Prints the model of the logs as text. */
#include "tools/cli/trace/render.h"

#include "tools/cli/common/display.h"
#include "tools/cli/common/string_list.h"

#include <inttypes.h>

enum {
    MAX_LABELS = 8
};

const char *process_label(const struct logs *logs, const struct process *process,
                          struct text *label) {
    bool several_hosts = false;
    LOGS_EACH (struct process *const, other, logs->processes)
        if ((several_hosts = strcmp((*other)->host, process->host) != 0))
            break;
    text_clear(label);
    describe_process(process->pid, process->rank, label);
    if (several_hosts)
        text_add(label, " on %s", process->host);
    return label->chars;
}

/* Addresses differ from rank to rank. */
static bool is_same_but_for_addresses(const char *left, const char *right) {
    while (*left && *left == *right) {
        bool address = strncmp(left, "0x", 2) == 0 && strncmp(right, "0x", 2) == 0;
        left += address ? strspn(left, "x0123456789abcdef") : 1;
        right += address ? strspn(right, "x0123456789abcdef") : 1;
    }
    return *left == *right;
}

static bool is_alike(const struct remark *left, const struct remark *right) {
    for (enum finding_field field = FINDING_RULE; field <= FINDING_FUNCTION; field++)
        if (!is_same_but_for_addresses(left->fields[field], right->fields[field]))
            return false;
    return left->at.process != right->at.process && left->is_note == right->is_note;
}

static void render_remark(FILE *out, const struct logs *logs, const struct remark *remark,
                          bool *shown) {
    static struct page page;
    struct text label;
    size_t processes = 0;
    uint64_t count = 0;
    page.length = 0;
    page_put_finding(&page, remark->fields, remark->is_note, __cxa_demangle);
    page_put_string(&page, "  in:     ");
    LOGS_EACH (const struct remark, other, logs->remarks) {
        if (!*shown && (other == remark || is_alike(remark, other))) {
            *shown = true;
            count += other->count;
            if (processes++ < MAX_LABELS) {
                page_put_string(&page, processes > 1 ? "; " : "");
                page_put_string(&page, process_label(logs, other->at.process, &label));
            }
        }
        shown++;
    }
    display_lines(out, page.chars);
    if (processes > MAX_LABELS)
        fprintf(out, "; and %zu more", processes - MAX_LABELS);
    if (count > processes)
        fprintf(out, " (%" PRIu64 " times)", count);
    fputs("\n\n", out);
}

void render_remarks(FILE *out, const struct logs *logs) {
    struct blob shown = {0};
    blob_append_zeros(&shown, logs->remarks.size / sizeof(struct remark));
    for (int notes = 0; notes < 2 && !shown.failed; notes++) {
        size_t index = 0;
        LOGS_EACH (const struct remark, remark, logs->remarks)
            if (!shown.data[index++] && remark->is_note == notes)
                render_remark(out, logs, remark, (bool *)shown.data);
    }
    blob_free(&shown);
}

static void render_rule_counts(FILE *out, const struct logs *logs) {
    struct string_list rules = {0};
    LOGS_EACH (const struct remark, remark, logs->remarks)
        if (!remark->is_note)
            string_list_add_once(&rules, remark->fields[FINDING_RULE]);
    for (size_t i = 0; i < rules.count; i++) {
        uint64_t count = 0;
        LOGS_EACH (const struct remark, remark, logs->remarks)
            if (!remark->is_note && strcmp(remark->fields[FINDING_RULE], rules.items[i]) == 0)
                count += remark->count;
        fputs("  ", out);
        display_name(out, rules.items[i]);
        fprintf(out, ": %" PRIu64 " time%s\n", count, plural(count));
    }
    string_list_free(&rules);
}

void render_summary(FILE *out, const struct logs *logs, const struct totals *totals) {
    struct text line;
    size_t processes = logs_process_count(logs);
    text_clear(&line);
    describe_totals(totals, &line);
    if (processes > 1)
        text_add(&line, " of %zu processes", processes);
    fprintf(out, "fatrt trace: %s\n",
            processes       ? line.chars
            : totals->blind ? "nothing found, but not all was watched"
                            : "no findings, since no GPU was used");
    render_rule_counts(out, logs);
    LOGS_EACH (const char *const, spot, logs->blind_spots) {
        fputs("  not seen: ", out);
        display_name(out, *spot);
        fputc('\n', out);
    }
}
