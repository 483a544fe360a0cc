/* Expands a log's file name, checks that the file is a log, and appends to it. */
#include "tools/trace/log_format/log_format.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* File names are bytes, which text_add would sanitize. */
static void put_raw(struct text *out, char c) {
    if (out->length + 1 < TEXT_CAPACITY)
        out->chars[out->length++] = c;
    out->chars[out->length] = '\0';
}

/* A variable's value must stay within one component of the path. */
static void put_variable(struct text *out, const char *name, size_t length) {
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", (int)length, name);
    const char *value = getenv(copy);
    bool is_dots = value && strcmp(value, "..") == 0;
    for (; value && *value; value++)
        put_raw(out, *value == '/' || is_dots ? '_' : *value);
}

bool expand_log_name(const char *pattern, struct text *out) {
    text_clear(out);
    for (const char *at = pattern; *at; at++) {
        const char *end = strncmp(at, "%q{", 3) == 0 ? strchr(at, '}') : NULL;
        if (*at != '%' || at[1] == '%') {
            put_raw(out, *at);
            at += *at == '%';
        } else if (at[1] == 'p') {
            text_add(out, "%d", getpid());
            at++;
        } else if (end && end > at + 3) {
            put_variable(out, at + 3, (size_t)(end - at - 3));
            at = end;
        } else {
            text_clear(out);
            return refuse(out, "a %% must start %%p, %%q{VARIABLE} or %%%%");
        }
    }
    if (out->length + 1 < TEXT_CAPACITY)
        return true;
    text_clear(out);
    return refuse(out, "the name is too long");
}

void anchor_log_name(const char *pattern, struct text *out) {
    char directory[PATH_MAX];
    text_clear(out);
    if (pattern[0] != '/' && getcwd(directory, sizeof directory)) {
        for (const char *at = directory; *at; at++) {
            if (*at == '%')
                put_raw(out, '%');
            put_raw(out, *at);
        }
        put_raw(out, '/');
    }
    for (; *pattern; pattern++)
        put_raw(out, *pattern);
}

enum log_content log_content(int file) {
    uint8_t bytes[64];
    ssize_t count = pread(file, bytes, sizeof bytes, 0);
    struct span start = {bytes, count > 0 ? (size_t)count : 0};
    bool is_all = start.size < sizeof bytes;
    start = span_trim(span_from(start, span_bom_size(start)));
    if (span_starts_with(start, LOG_MARK))
        return HOLDS_LOG;
    /* Another process may be writing the first record. */
    bool begins_mark = start.size < strlen(LOG_MARK) &&
                       (!start.size || memcmp(start.data, LOG_MARK, start.size) == 0);
    return is_all && begins_mark ? HOLDS_NOTHING : HOLDS_OTHER;
}

bool log_holds_other(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool holds_other = log_content(file) == HOLDS_OTHER;
    close(file);
    return holds_other;
}

/* It waits for a pipe's reader to accept a record, but fails if there is no reader. */
bool log_append(const char *path, int flags, const struct page *page) {
    int file = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | flags, LOG_MODE);
    bool written = file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0 && page_write(file, page);
    int error = errno;
    if (file >= 0)
        close(file);
    errno = error;
    return written;
}

void collector_append(const char *collector, const struct page *page) {
    if (!log_append(collector, 0, page))
        chmod(collector, INCOMPLETE_COLLECTOR_MODE);
}

void log_append_for_run(const char *collector, const char *pattern, const char *kind,
                        const char *field) {
    struct {
        struct page page;
        struct text path;
    } *scratch =
        mmap(NULL, sizeof *scratch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (scratch == MAP_FAILED)
        return;
    page_begin_record(&scratch->page, "-", 0, kind);
    page_put_field(&scratch->page, field);
    page_put_string(&scratch->page, "\n");
    if (collector && collector[0])
        collector_append(collector, &scratch->page);
    if (pattern && pattern[0] && expand_log_name(pattern, &scratch->path) &&
        !log_holds_other(scratch->path.chars))
        log_append(scratch->path.chars, O_CREAT, &scratch->page);
    munmap(scratch, sizeof *scratch);
}
