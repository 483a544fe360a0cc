/* Splits a kernel's demangled name into its parts, and compares it with one that a person typed. */
#ifndef FATBIN_FORMAT_SIGNATURE_H
#define FATBIN_FORMAT_SIGNATURE_H

#include "util/span.h"

/* The parts of `void ns::scale<float>(float*, int)`. A part that is left out is empty. */
struct signature {
    struct span name;          /* ns::scale */
    struct span template_args; /* <float> */
    struct span params;        /* (float*, int) */
};

struct signature signature_split(const char *text);

/* Takes the next type from `rest`, which starts as a signature's `params`. False after the last. */
bool signature_take_param(struct span *rest, struct span *type);

/* 0 if `typed` does not name the kernel. Otherwise, the more exactly it does, the higher. */
unsigned signature_match(const struct signature *typed, const struct signature *kernel);

/* A letter, digit or underscore of ASCII, whatever the locale. */
static inline bool is_identifier_char(uint8_t c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

#endif
