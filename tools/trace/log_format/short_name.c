/* Shortens a demangled name for display. Kernels differ in their template arguments, which may come
 * last, while lists of parameters mostly repeat those. */
#include "tools/trace/log_format/short_name.h"

#include <string.h>

#define GAP "..."

enum {
    MAX_SHOWN = 400,
    SHOWN_OF_END = 140,
    LONG_LIST = 24 /* more than "(anonymous namespace)" and "(float, float)" */
};

/* Replaces the characters from `start` up to `end`, and returns the new length. */
static size_t leave_out(char *name, size_t length, size_t start, size_t end) {
    size_t gap = strlen(GAP);
    memmove(name + start + gap, name + end, length - end + 1);
    memset(name + start, GAP[0], gap);
    return length - (end - start) + gap;
}

static size_t leave_out_parameters(char *name, size_t length) {
    size_t depth = 0;
    size_t close = 0;
    for (size_t at = length; length > MAX_SHOWN && at--;) {
        if (name[at] == ')' && depth++ == 0)
            close = at;
        else if (name[at] == '(' && depth && --depth == 0 && close - at > LONG_LIST)
            length = leave_out(name, length, at + 1, close);
    }
    return length;
}

void shorten_name(char *name, bool is_whole) {
    size_t length = leave_out_parameters(name, strlen(name));
    if (!is_whole) {
        size_t kept = length < MAX_SHOWN ? length : MAX_SHOWN;
        memcpy(name + kept - strlen(GAP), GAP, sizeof GAP);
    } else if (length > MAX_SHOWN) {
        leave_out(name, length, MAX_SHOWN - SHOWN_OF_END - strlen(GAP), length - SHOWN_OF_END);
    }
}
