/* The name of a log, and whether a file may become one. */
#include "tools/trace/output/format.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* File names are bytes, which text_add would tidy. */
static void put_raw(struct text *out, char c) {
    if (out->length + 1 < TEXT_CAPACITY)
        out->chars[out->length++] = c;
    out->chars[out->length] = '\0';
}

/* A variable's value stays one part of the path. */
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
    char folder[PATH_MAX];
    text_clear(out);
    if (pattern[0] != '/' && getcwd(folder, sizeof folder)) {
        for (const char *at = folder; *at; at++) {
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
