/* Builds messages in a fixed buffer, without allocating. */
#include "util/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void text_clear(struct text *text) {
    text->length = 0;
    text->chars[0] = '\0';
}

/* Extends the text over the `wanted` bytes just written at its end, then truncates and sanitizes
 * it. */
static void finish_append(struct text *text, size_t wanted) {
    size_t start = text->length;
    text->length += wanted;
    if (text->length >= TEXT_CAPACITY) {
        text->length = TEXT_CAPACITY - 1;
        memset(text->chars + text->length - 3, '.', 3);
    }
    text->chars[text->length] = '\0';
    for (size_t i = start; i < text->length; i++) {
        unsigned char c = (unsigned char)text->chars[i];
        if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f)
            text->chars[i] = '?';
        if (c == 0xc2 && (text->chars[i + 1] & 0xe0) == 0x80) /* a C1 control in UTF-8 */
            text->chars[i] = text->chars[i + 1] = '?';
    }
}

void text_put(struct text *text, const char *chars, size_t length) {
    size_t room = TEXT_CAPACITY - 1 - text->length;
    memcpy(text->chars + text->length, chars, length < room ? length : room);
    finish_append(text, length);
}

void text_put_string(struct text *text, const char *string) {
    text_put(text, string, strlen(string));
}

void text_add_va(struct text *text, const char *format, va_list args) {
    int wanted = vsnprintf(text->chars + text->length, TEXT_CAPACITY - text->length, format, args);
    finish_append(text, wanted < 0 ? 0 : (size_t)wanted);
}

void text_add(struct text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_add_va(text, format, args);
    va_end(args);
}

bool refuse(struct text *why, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_add_va(why, format, args);
    va_end(args);
    return false;
}

const char *error_text(int error) {
    return error == EMFILE  ? "Too many open files (see ulimit -n)"
           : error == EFBIG ? "File too large (see ulimit -f)"
                            : strerror(error);
}
