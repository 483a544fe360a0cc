/* Looks up the source lines of addresses in many files. Each file is read by a process of its own,
 * so that damaged or huge debug data can neither crash nor hang the command. */
#include "tools/cli/trace/line_table.h"

#include "tools/cli/common/command.h"
#include "tools/cli/trace/debug_file.h"
#include "tools/cli/trace/helper_process.h"
#include "tools/cli/trace/source_line.h"
#include "util/process/deadline.h"

#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct line {
    const struct file *file;
    uint64_t offset;
    bool is_unnamed;
    char *text; /* null if none is known */
    struct line *next_waiting;
};

struct file {
    char *identity, *path;
    struct line *waiting;
    bool is_useless; /* it has no debug data, or reading that has failed */
};

static int compare_files(const void *left, const void *right) {
    const struct file *a = left;
    const struct file *b = right;
    int order = strcmp(a->identity, b->identity);
    return order ? order : strcmp(a->path, b->path);
}

static int compare_lines(const void *left, const void *right) {
    const struct line *a = left;
    const struct line *b = right;
    if (a->file != b->file)
        return (uintptr_t)a->file < (uintptr_t)b->file ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void free_file(void *data) {
    struct file *file = data;
    free(file->identity);
    free(file->path);
    free(file);
}

static void free_line(void *data) {
    struct line *line = data;
    free(line->text);
    free(line);
}

static char *copy_of(struct span text) {
    return or_exit(strndup((const char *)text.data, text.size));
}

static struct file *file_of(struct line_table *table, const struct code_address *address) {
    struct file *file = or_exit(malloc(sizeof *file));
    *file = (struct file){copy_of(address->identity), copy_of(address->path), NULL, false};
    struct file *known = *(struct file **)or_exit(tsearch(file, &table->files, compare_files));
    if (known != file)
        free_file(file);
    return known;
}

const char *line_table_find(struct line_table *table, const struct code_address *address) {
    struct file *file = file_of(table, address);
    struct line wanted = {file, address->offset, address->is_unnamed, NULL, file->waiting};
    struct line **known = (struct line **)tfind(&wanted, &table->lines, compare_lines);
    if (known || file->is_useless)
        return known && (*known)->text ? (*known)->text : "";
    if (!file->waiting)
        *(struct file **)or_exit(blob_add_item(&table->waiting, sizeof(struct file *))) = file;
    file->waiting = or_exit(malloc(sizeof wanted));
    *file->waiting = wanted;
    or_exit(tsearch(file->waiting, &table->lines, compare_lines));
    return "";
}

/* Writes one line for each waiting address, or nothing if the file has no debug data. */
static _Noreturn void read_debug_data(const struct file *file, int out) {
    struct text text;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Dwarf *dwarf = debug_file_open(file->path, file->identity);
    for (const struct line *line = file->waiting; dwarf && line; line = line->next_waiting) {
        text_clear(&text);
        describe_source_line(dwarf, line->offset, line->is_unnamed, &text);
        for (char *at = text.chars; (at = strpbrk(at, "\n\t"));)
            *at = '?';
        dprintf(out, "%s\n", text.chars);
    }
    _exit(EXIT_SUCCESS);
}

/* False if the deadline came before the end of the stream. */
static bool read_until(int from, int64_t deadline, struct blob *answers) {
    struct pollfd watched = {.fd = from, .events = POLLIN};
    uint8_t chunk[4096];
    for (int64_t left; (left = (deadline - clock_now()) / MILLISECOND) > 0;) {
        if (poll(&watched, 1, (int)left) <= 0)
            continue;
        ssize_t count = read(from, chunk, sizeof chunk);
        if (count <= 0)
            return true;
        blob_append(answers, (struct span){chunk, (size_t)count});
    }
    return false;
}

static void ask_reader(const struct file *file, int64_t deadline, struct blob *answers) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    pid_t reader = helper_fork();
    if (reader == 0)
        read_debug_data(file, ends[1]);
    close(ends[1]);
    /* A reader that is stuck on a dead file system would not end even when killed. */
    if (reader > 0 && read_until(ends[0], deadline, answers))
        waitpid(reader, NULL, 0);
    else if (reader > 0)
        kill(reader, SIGKILL);
    close(ends[0]);
}

static void fill_file(struct file *file, int64_t deadline) {
    struct blob answers = {0};
    ask_reader(file, deadline, &answers);
    struct span rest = blob_span(&answers);
    for (; file->waiting && span_find(rest, "\n"); file->waiting = file->waiting->next_waiting)
        file->waiting->text = copy_of(span_cut(&rest, '\n'));
    file->is_useless = file->waiting;
    blob_free(&answers);
}

/* The files that are left at the deadline stay in the list, for the next call. */
void line_table_fill(struct line_table *table, int file_ms, int64_t deadline) {
    for (int64_t now; table->waiting.size && (now = clock_now()) < deadline;) {
        size_t last = table->waiting.size / sizeof(struct file *) - 1;
        struct file **file =
            (struct file **)blob_item(&table->waiting, last, sizeof(struct file *));
        int64_t own_deadline = now + file_ms * MILLISECOND;
        fill_file(*file, own_deadline < deadline ? own_deadline : deadline);
        table->waiting.size -= sizeof(struct file *);
    }
}

void line_table_free(struct line_table *table) {
    tdestroy(table->lines, free_line);
    tdestroy(table->files, free_file);
    blob_free(&table->waiting);
}
