/* Finds values in JSON, for the manifests of container images. */
#include "fatbin/inspect/search/layout/json.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_DEPTH = 32
};

static void skip_space(struct span *rest) {
    while (rest->size && isspace(rest->data[0]))
        *rest = span_from(*rest, 1);
}

static bool take_mark(struct span *rest, char mark) {
    skip_space(rest);
    if (!rest->size || rest->data[0] != (uint8_t)mark)
        return false;
    *rest = span_from(*rest, 1);
    return true;
}

static bool take_string(struct span *rest) {
    if (!take_mark(rest, '"'))
        return false;
    while (rest->size && rest->data[0] != '"')
        *rest = span_from(*rest, rest->data[0] == '\\' ? 2 : 1);
    return take_mark(rest, '"');
}

/* A number, true, false or null. */
static bool take_word(struct span *rest) {
    size_t length = 0;
    while (length < rest->size && (isalnum(rest->data[length]) ||
                                   (rest->data[length] && strchr("+-.", rest->data[length]))))
        length++;
    *rest = span_from(*rest, length);
    return length;
}

static struct span take_value(struct span *rest, unsigned depth);

static bool take_items(struct span *rest, char close, unsigned depth) {
    if (take_mark(rest, close))
        return true;
    do {
        if (depth == MAX_DEPTH || (close == '}' && !(take_string(rest) && take_mark(rest, ':'))) ||
            !take_value(rest, depth + 1).size)
            return false;
    } while (take_mark(rest, ','));
    return take_mark(rest, close);
}

static struct span take_value(struct span *rest, unsigned depth) {
    skip_space(rest);
    struct span start = *rest;
    bool is_whole = take_mark(rest, '{')            ? take_items(rest, '}', depth)
                    : take_mark(rest, '[')          ? take_items(rest, ']', depth)
                    : span_starts_with(*rest, "\"") ? take_string(rest)
                                                    : take_word(rest);
    return span_slice(start, 0, is_whole ? start.size - rest->size : 0);
}

struct span json_root(struct span text) {
    text = span_from(text, span_bom_size(text));
    struct span value = take_value(&text, 0);
    skip_space(&text);
    return text.size ? (struct span){0} : value;
}

struct span json_get(struct span object, const char *key) {
    for (char mark = '{'; take_mark(&object, mark); mark = ',') {
        struct span name = take_value(&object, 0);
        struct span value = take_mark(&object, ':') ? take_value(&object, 0) : (struct span){0};
        if (span_is(span_slice(name, 1, name.size - 2), key))
            return value;
    }
    return (struct span){0};
}

bool json_take_item(struct span *rest, struct span *item) {
    return (take_mark(rest, '[') || take_mark(rest, ',')) && (*item = take_value(rest, 0)).size;
}

static char take_escape(struct cursor *text) {
    static const char letters[] = "bfnrt";
    char digits[5] = "";
    char letter = (char)cursor_u8(text);
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (known)
        return "\b\f\n\r\t"[known - letters];
    if (letter != 'u')
        return letter;
    for (size_t i = 0; i < 4; i++)
        digits[i] = (char)cursor_u8(text);
    unsigned long code = strtoul(digits, NULL, 16);
    return (char)(code && code < 0x80 ? code : '?');
}

bool json_copy_string(struct span value, char *out, size_t capacity) {
    struct cursor text = cursor_at(span_slice(value, 1, value.size - 2), 0);
    size_t length = 0;
    bool is_string = span_starts_with(value, "\"");
    for (; is_string && cursor_more(&text) && length + 1 < capacity; length++)
        if ((out[length] = (char)cursor_u8(&text)) == '\\')
            out[length] = take_escape(&text);
    out[length] = '\0';
    return is_string && !cursor_more(&text);
}
