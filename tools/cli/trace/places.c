/* Puts a file and line after each place that a finding names. */
#include "tools/cli/trace/places.h"

#include "tools/cli/common/command.h"

#include <stdlib.h>

enum {
    REPORT_FILE_MS = 20000
};

struct place {
    size_t position; /* just after "function (library)" */
    struct code_address address;
};

/* Whether "+OFFSET (" begins the place that ends at the end of `before`. */
static bool is_unnamed(struct span before, struct span offset) {
    const uint8_t *open = before.size ? memrchr(before.data, '(', before.size) : NULL;
    size_t end = open ? (size_t)(open - before.data) : 0;
    return end > offset.size &&
           span_equals(span_slice(before, end - 1 - offset.size, offset.size), offset);
}

/* Takes the next line of FINDING_PLACES that is about this field, and fits its text. */
static bool next_place(struct span *list, enum finding_field field, struct span text,
                       struct place *place) {
    while (list->size) {
        struct span line = span_cut(list, '\n');
        if (!span_is(span_cut(&line, ' '), finding_field_names[field]))
            continue;
        struct span number = span_cut(&line, ' ');
        struct span offset = span_cut(&line, ' ');
        struct span identity = span_cut(&line, ' ');
        uint64_t position = 0;
        if (!line.size || !span_take_number(&number, &position) || !position ||
            position > text.size || text.data[position - 1] != ')')
            continue;
        *place = (struct place){position,
                                {identity, line, strtoull((const char *)offset.data, NULL, 16),
                                 is_unnamed(span_at_most(text, position), offset)}};
        return true;
    }
    return false;
}

void places_request(struct line_table *table, const char *const fields[FINDING_FIELDS]) {
    struct place place;
    for (enum finding_field field = 0; field < FINDING_PLACES; field++) {
        struct span list = span_of_string(fields[FINDING_PLACES]);
        for (struct span text = span_of_string(fields[field]);
             next_place(&list, field, text, &place);)
            line_table_find(table, &place.address);
    }
}

void places_add_lines(struct line_table *table, const char *fields[FINDING_FIELDS],
                      struct string_list *strings) {
    for (enum finding_field field = 0; field < FINDING_PLACES; field++) {
        struct span list = span_of_string(fields[FINDING_PLACES]);
        struct span text = span_of_string(fields[field]);
        struct blob joined = {0};
        size_t done = 0;
        for (struct place place; next_place(&list, field, text, &place);) {
            if (place.position <= done)
                continue;
            blob_append(&joined, span_slice(text, done, place.position - done));
            blob_append(&joined, span_of_string(line_table_find(table, &place.address)));
            done = place.position;
        }
        if (!done)
            continue;
        blob_append(&joined, span_from(text, done));
        or_exit(joined.failed ? NULL : &joined);
        fields[field] = string_list_add_span(strings, blob_span(&joined));
        blob_free(&joined);
    }
}

void places_add_lines_to_logs(struct logs *logs, struct string_list *strings) {
    struct line_table table = {0};
    LOGS_EACH (const struct remark, remark, logs->remarks)
        places_request(&table, remark->fields);
    line_table_fill(&table, REPORT_FILE_MS, INT64_MAX);
    LOGS_EACH (struct remark, remark, logs->remarks)
        places_add_lines(&table, remark->fields, strings);
    line_table_free(&table);
}
