/* Builds messages in a fixed buffer, without allocating. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include "util/attributes.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum {
    TEXT_CAPACITY = 4096
};

/* Initialize it with text_clear. What does not fit is cut and marked with "...". Control characters
 * other than newline and tab become '?', so that a name from an image cannot send commands to a
 * terminal. */
struct text {
    size_t length;
    char chars[TEXT_CAPACITY];
};

void text_clear(struct text *text);
void text_add(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_va(struct text *text, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* These two are async-signal-safe. */
void text_put(struct text *text, const char *chars, size_t length);
void text_put_string(struct text *text, const char *string);

/* For parsers: adds the cause to `why` and returns false. */
bool refuse(struct text *why, const char *format, ...) PRINTF_LIKE(2);

/* Like strerror, with the `ulimit` option that may have caused the error. */
const char *error_text(int error);

/* What follows the last slash. */
static inline const char *path_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* What follows `prefix` in `word`, or null. */
static inline const char *after_prefix(const char *word, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(word, prefix, length) == 0 ? word + length : NULL;
}

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

#endif
