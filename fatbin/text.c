/* Messages, built without allocating. */
#include "fatbin/text.h"

#include <stdio.h>
#include <string.h>

void text_clear(struct text *text) {
    text->length = 0;
    text->chars[0] = '\0';
}

void text_add_va(struct text *text, const char *format, va_list args) {
    size_t start = text->length;
    int wanted = vsnprintf(text->chars + start, TEXT_CAPACITY - start, format, args);
    text->length += wanted < 0 ? 0 : (size_t)wanted;
    if (text->length >= TEXT_CAPACITY) {
        text->length = TEXT_CAPACITY - 1;
        memset(text->chars + text->length - 3, '.', 3);
    }
    text->chars[text->length] = '\0';
    for (size_t i = start; i < text->length; i++) {
        unsigned char c = (unsigned char)text->chars[i];
        if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f)
            text->chars[i] = '?';
    }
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
