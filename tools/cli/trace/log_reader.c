/* Reads the trace preload's logs into one model of all their processes. */
#include "tools/cli/trace/log_reader.h"

#include "fatbin/format/image.h"
#include "tools/cli/common/command.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#define MAX_LOG_SIZE (UINT64_C(4) << 30)

enum {
    HEAD_FIELDS = 5, /* the mark, the process, the time, the thread and the kind */
    MAX_FIELDS = HEAD_FIELDS + 1 + FINDING_FIELDS
};

struct record {
    struct moment at;
    const char *const *fields; /* after the head; one that is missing is "" */
    bool is_note, is_pending;
};

/* Where a process's finding or note is among the remarks, until those are sorted. */
struct remark_place {
    size_t process;
    uint64_t number;
    size_t index;
};

#define APPEND(array, type) (*(type *)or_exit(blob_add_item(&(array), sizeof(type))))

static uint64_t number_of(const char *field) {
    return strtoull(field, NULL, 10);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct process *)left)->name, ((const struct process *)right)->name);
}

static struct process *process_named(struct logs *logs, const char *name) {
    struct process **known = tfind(&(struct process){.name = name}, &logs->by_name, compare_names);
    if (known)
        return *known;
    struct process *process = or_exit(malloc(sizeof *process));
    *process = (struct process){.name = name,
                                .index = logs_process_count(logs),
                                .host = "",
                                .rank = "",
                                .command = or_exit(strdup(""))};
    APPEND(logs->processes, struct process *) = process;
    or_exit(tsearch(process, &logs->by_name, compare_names));
    return process;
}

void logs_add_unwatched(struct logs *logs, const char *text) {
    string_list_add_once(&logs->blind_spots, text);
    logs->has_unwatched = true;
}

static void take_process(struct logs *logs, const struct record *record) {
    struct process *process = record->at.process;
    (void)logs;
    process->pid = number_of(record->fields[0]);
    process->parent = number_of(record->fields[1]);
    process->host = record->fields[2];
    process->rank = record->fields[3];
    struct text command;
    describe_command(span_of_string(record->fields[4]), ' ', false, &command);
    free(process->command);
    process->command = or_exit(strdup(
        strcmp(record->fields[5], ARGUMENTS_LEFT_OUT) == 0 ? record->fields[4] : command.chars));
}

static void take_call(struct logs *logs, const struct record *record) {
    APPEND(logs->calls, struct logged_call) =
        (struct logged_call){record->at, record->fields[0], record->fields[3],
                             number_of(record->fields[1]), number_of(record->fields[2])};
    if (!record->at.process->ending) /* an end record has the true count */
        record->at.process->calls++;
}

static int compare_places(const void *left, const void *right) {
    return memcmp(left, right, offsetof(struct remark_place, index));
}

static struct remark *find_remark(const struct logs *logs, const struct record *record) {
    struct remark_place key = {record->at.process->index, number_of(record->fields[0]), 0};
    struct remark_place *const *found = tfind(&key, &logs->by_number, compare_places);
    return found ? blob_item(&logs->remarks, (*found)->index, sizeof(struct remark)) : NULL;
}

/* A log may be given twice, or beside a copy. */
static void take_remark(struct logs *logs, const struct record *record) {
    if (find_remark(logs, record))
        return;
    struct remark remark = {record->at, record->is_note,    number_of(record->fields[0]),
                            1,          record->is_pending, false,
                            {0}};
    struct remark_place *place = or_exit(malloc(sizeof *place));
    *place = (struct remark_place){record->at.process->index, remark.number,
                                   logs->remarks.size / sizeof remark};
    or_exit(tsearch(place, &logs->by_number, compare_places));
    for (size_t i = 0; i < FINDING_FIELDS; i++)
        remark.fields[i] = record->fields[1 + i];
    APPEND(logs->remarks, struct remark) = remark;
}

static void take_repeat(struct logs *logs, const struct record *record) {
    struct remark *remark = find_remark(logs, record);
    if (remark && number_of(record->fields[1]) > remark->count)
        remark->count = number_of(record->fields[1]);
}

static void take_resumed(struct logs *logs, const struct record *record) {
    struct remark *remark = find_remark(logs, record);
    if (remark)
        remark->has_resumed = true;
}

static void take_late_load(struct logs *logs, const struct record *record) {
    APPEND(logs->late_loads, struct late_load) =
        (struct late_load){record->at, record->fields[0], record->fields[1],
                           number_of(record->fields[2]), record->fields[3][0]};
}

static void take_blind(struct logs *logs, const struct record *record) {
    string_list_add_once(&logs->blind_spots, record->fields[0]);
}

static void take_full(struct logs *logs, const struct record *record) {
    (void)logs;
    record->at.process->log_is_full = true;
}

static void take_end(struct logs *logs, const struct record *record) {
    (void)logs;
    record->at.process->ending = record->fields[0];
    record->at.process->calls = number_of(record->fields[1]);
    record->at.process->launches = number_of(record->fields[2]);
}

static int hex_digit(char c) {
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* Unescapes in place. We write no control character but a newline or a tab, so any other is
 * replaced before it can reach a terminal. */
static char *unescape(char *field) {
    char *to = field;
    for (const char *from = field; *from; to++) {
        bool escaped =
            from[0] == '\\' && from[1] == 'x' && hex_digit(from[2]) >= 0 && hex_digit(from[3]) >= 0;
        unsigned char c =
            (unsigned char)(escaped ? 16 * hex_digit(from[2]) + hex_digit(from[3]) : *from);
        from += escaped ? 4 : 1;
        *to = (char)(c < ' ' && c != '\n' && c != '\t' ? '?' : c);
    }
    *to = '\0';
    return field;
}

static bool take_run_record(struct logs *logs, const char *kind, const char *field) {
    bool is_watched = strcmp(kind, RECORD_WATCHED) == 0;
    bool is_unwatched = strcmp(kind, RECORD_UNWATCHED) == 0;
    if (is_watched && !logs->first_watched)
        logs->first_watched = number_of(field);
    if (is_unwatched)
        logs_add_unwatched(logs, field);
    return is_watched || is_unwatched;
}

/* An unknown kind or field is from a later release, and is ignored. */
static bool take_record(struct logs *logs, char *line) {
    static const struct {
        const char *kind;
        void (*take)(struct logs *logs, const struct record *record);
    } kinds[] = {{"process", take_process},
                 {"call", take_call},
                 {"finding", take_remark},
                 {"note", take_remark},
                 {"repeat", take_repeat},
                 {"blind", take_blind},
                 {"full", take_full},
                 {"end", take_end},
                 {RECORD_BLOCKED, take_remark},
                 {RECORD_RESUMED, take_resumed},
                 {RECORD_LATE_LOAD, take_late_load}};
    const char *fields[MAX_FIELDS];
    for (size_t i = 0; i < MAX_FIELDS; i++)
        fields[i] = line ? unescape(strsep(&line, "\t")) : "";
    if (!fields[HEAD_FIELDS - 1][0])
        return false;
    if (take_run_record(logs, fields[4], fields[HEAD_FIELDS]))
        return true;
    struct record record = {
        {process_named(logs, fields[1]), number_of(fields[2]), number_of(fields[3])},
        fields + HEAD_FIELDS,
        strcmp(fields[4], "note") == 0,
        strcmp(fields[4], RECORD_BLOCKED) == 0};
    record.is_note |= record.is_pending && strcmp(record.fields[1 + FINDING_RULE], HANG_RULE) != 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(fields[4], kinds[i].kind) == 0)
            kinds[i].take(logs, &record);
    return true;
}

struct damage {
    size_t count, first_line;
    bool too_new;
};

/* LOG_MARK never appears inside a field, so a truncated record ends where the next one begins. */
static void take_line(struct logs *logs, struct span line, size_t number, struct damage *damage) {
    bool whole = line.data[line.size] == '\n';
    while (line.size && (line.data[line.size - 1] == '\r' || line.data[line.size - 1] == ' '))
        line.size--;
    const uint8_t *mark = memrchr(line.data, LOG_MARK[0], line.size);
    struct span record = span_from(line, mark ? (size_t)(mark - line.data) : line.size);
    bool known = span_starts_with(record, LOG_MARK LOG_VERSION "\t");
    bool too_new = !known && whole && span_starts_with(record, LOG_MARK) &&
                   memchr(record.data, '\t', record.size);
    char *text = (char *)(uintptr_t)record.data; /* we own the buffer */
    if (known)
        text[record.size] = '\0';
    bool taken = known && whole && take_record(logs, text);
    damage->too_new |= too_new;
    if (line.size && !too_new && (!taken || record.size < line.size) && damage->count++ == 0)
        damage->first_line = number;
}

static bool take_lines(struct logs *logs, const char *path, struct span rest) {
    struct damage damage = {0};
    for (size_t number = 1; rest.size; number++)
        take_line(logs, span_cut(&rest, '\n'), number, &damage);
    if (damage.count) {
        print_warning("%s: line %zu is damaged or cut short%s", path, damage.first_line,
                      damage.count > 1 ? ", and so are others" : "");
        logs_add_unwatched(logs, "what was in the damaged lines of a log");
    }
    return !damage.too_new ||
           print_error("%s: it has a later format than " LOG_VERSION "; read it with a newer fatrt",
                       path);
}

bool logs_read(struct logs *logs, const char *path) {
    struct blob *file = &APPEND(logs->files, struct blob);
    int error = blob_read_file(file, path, MAX_LOG_SIZE);
    if (error)
        return print_error("%s: cannot read it: %s", path,
                           error == EFBIG ? "a log may have 4 GiB at most" : error_text(error));
    blob_append_zeros(file, 1);
    or_exit(file->failed ? NULL : file);
    struct span text = {file->data, file->size - 1};
    text = span_from(text, span_bom_size(text));
    if (text.size && !memmem(text.data, text.size, LOG_MARK, strlen(LOG_MARK)))
        return print_error("%s: %s", path,
                           format_advice(text) ? format_advice(text)
                                               : "it is no log of `fatrt trace -o`");
    return take_lines(logs, path, text);
}

static int compare_remarks(const void *left, const void *right) {
    const struct remark *a = left;
    const struct remark *b = right;
    if (a->at.time != b->at.time)
        return a->at.time < b->at.time ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Under --hang, the process has printed the same, unless it took it for a repeat. */
static bool was_printed(const struct logs *logs, const struct remark *pending) {
    LOGS_EACH (const struct remark, later, logs->remarks)
        if (later > pending && later->at.process == pending->at.process && !later->is_pending &&
            strcmp(later->fields[FINDING_RULE], pending->fields[FINDING_RULE]) == 0 &&
            strcmp(later->fields[FINDING_BACKTRACE], pending->fields[FINDING_BACKTRACE]) == 0)
            return true;
    return false;
}

/* A thread may be blocked in a process that ends well, and is then only cut short. */
static void drop_finished_waits(struct logs *logs) {
    size_t kept = 0;
    LOGS_EACH (const struct remark, remark, logs->remarks) {
        struct process *process = remark->at.process;
        bool lasted = remark->is_pending && !remark->has_resumed &&
                      !(process->ending && strcmp(process->ending, "exit 0") == 0);
        if (lasted && (!process->blocked_in || !remark->is_note))
            process->blocked_in = remark->fields[FINDING_RULE];
        if (!remark->is_pending || (lasted && !was_printed(logs, remark)))
            ((struct remark *)logs->remarks.data)[kept++] = *remark;
    }
    logs->remarks.size = kept * sizeof(struct remark);
}

struct totals logs_conclude(struct logs *logs) {
    struct totals totals = {0};
    if (logs->remarks.size)
        qsort(logs->remarks.data, logs->remarks.size / sizeof(struct remark), sizeof(struct remark),
              compare_remarks);
    drop_finished_waits(logs);
    LOGS_EACH (const struct late_load, load, logs->late_loads) {
        totals.late_loads++;
        totals.late_nanoseconds += load->duration;
    }
    LOGS_EACH (const struct remark, remark, logs->remarks)
        totals.findings += !remark->is_note;
    const char *host = NULL;
    LOGS_EACH (struct process *const, process, logs->processes) {
        logs->has_several_hosts |= host && strcmp(host, (*process)->host) != 0;
        host = (*process)->host;
        totals.calls += (*process)->calls;
        totals.launches += (*process)->launches;
        if (!(*process)->ending)
            string_list_add_once(&logs->blind_spots,
                                 "the end of a process, which was killed, called exec or is "
                                 "still running; its calls are not all counted");
    }
    if (logs_process_count(logs) == 0 && !logs->first_watched && !logs->has_unwatched)
        logs_add_unwatched(logs, "anything: no process has written to the log");
    totals.blind = logs->blind_spots.count;
    totals.unwatched = logs->has_unwatched;
    return totals;
}

void logs_free(struct logs *logs) {
    LOGS_EACH (struct process *const, process, logs->processes)
        free((*process)->command);
    tdestroy(logs->by_name, free);
    tdestroy(logs->by_number, free);
    string_list_free(&logs->blind_spots);
    LOGS_EACH (struct blob, file, logs->files)
        blob_free(file);
    struct blob *const arrays[] = {&logs->files, &logs->processes, &logs->remarks, &logs->calls,
                                   &logs->late_loads};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        blob_free(arrays[i]);
}
