/* Splits the PTX that LLVM writes into its top-level items, and finds the names that one uses. */
#include "tools/repl/link/ptx_items.h"

#include <ctype.h>

static bool is_in_word(uint8_t c) {
    return isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.' || c == ':';
}

static size_t past(struct span text, size_t at, const char *end) {
    const uint8_t *found = span_find(span_from(text, at), end);
    return found ? (size_t)(found - text.data) + strlen(end) : text.size;
}

/* A word with all its dots, a string, or one other character. Empty at the end. */
static struct span next_token(struct span text, size_t *at) {
    for (struct span rest; (rest = span_from(text, *at)).size;) {
        size_t start = *at;
        if (isspace(rest.data[0])) {
            ++*at;
        } else if (span_starts_with(rest, "//") || span_starts_with(rest, "/*")) {
            *at = past(text, start + 2, rest.data[1] == '/' ? "\n" : "*/");
        } else {
            *at = rest.data[0] == '"' ? past(text, start + 1, "\"") : start + 1;
            while (is_in_word(rest.data[0]) && *at < text.size && is_in_word(text.data[*at]))
                ++*at;
            return span_slice(text, start, *at - start);
        }
    }
    return (struct span){0};
}

static bool is_name(struct span word) {
    return (isalpha(word.data[0]) || word.data[0] == '_' || word.data[0] == '$') &&
           !memchr(word.data, '.', word.size);
}

/* An instruction has a dot, but for these few, which may be the names of items as well. */
static bool is_instruction(struct span word, struct span before) {
    return span_is_one_of(word, "ret bra call call.uni trap exit brkpt") &&
           !(before.size && strchr(".,()[=", before.data[0]));
}

/* The result, if there is one, comes first. */
static struct span next_callee(struct span text, size_t *at) {
    struct span word = next_token(text, at);
    if (!span_is(word, "("))
        return word;
    *at = past(text, past(text, *at, ")"), ",");
    return next_token(text, at);
}

struct ptx_name ptx_next_name(struct span text, size_t *at) {
    size_t start = *at;
    struct span before = {0};
    for (struct span word; (word = next_token(text, at)).size; start = *at, before = word) {
        if (span_is(word, "@")) {
            if (span_is(next_token(text, at), "!"))
                next_token(text, at);
            word = next_token(text, at);
        }
        if (span_starts_with(word, "call") && is_instruction(word, before))
            return (struct ptx_name){next_callee(text, at), true, start};
        if (word.size && is_name(word) && !is_instruction(word, before))
            return (struct ptx_name){.word = word};
    }
    return (struct ptx_name){0};
}

static void read_directive(struct span word, struct item *item) {
    static const char *const kinds[] = {[ITEM_GLOBAL] = ".global",
                                        [ITEM_CONSTANT] = ".const",
                                        [ITEM_SHARED] = ".shared",
                                        [ITEM_FUNCTION] = ".func",
                                        [ITEM_KERNEL] = ".entry"};
    item->is_extern |= span_is(word, ".extern");
    item->is_weak |= span_is(word, ".weak");
    item->is_visible |=
        span_is(word, ".visible") || span_is(word, ".weak") || span_is(word, ".common");
    for (enum item_kind kind = ITEM_GLOBAL; kind <= ITEM_KERNEL; kind++)
        if (span_is(word, kinds[kind]))
            item->kind = kind;
}

/* Up to its semicolon, or to the brace that closes a body. */
static void read_statement(struct span ptx, size_t start, size_t *at, struct item *item) {
    int depth = 0;
    bool has_value = false;
    for (struct span token; (token = next_token(ptx, at)).size;) {
        uint8_t c = token.data[0];
        has_value |= depth == 0 && c == '=';
        if (c == '{' && depth == 0 && item_is_code(item))
            item->body_at = *at - 1 - start;
        depth += (c == '{' || c == '(') - (c == '}' || c == ')');
        if (depth <= 0 && (c == ';' || (c == '}' && !has_value)))
            return;
        item->is_managed |= !item->name.size && span_is(token, ".managed");
        if (depth == 0 && !item->name.size && c == '.')
            read_directive(token, item);
        else if (depth == 0 && !item->name.size && item->kind != ITEM_OTHER && is_name(token))
            item->name = token;
    }
}

/* The type, such as .b8 or .f64, comes just before the name, and an array has one dimension. */
size_t item_size(const struct item *item) {
    size_t at = 0;
    uint64_t bits = 0;
    uint64_t count = 1;
    struct span type = {0};
    for (struct span token; (token = next_token(item->text, &at)).data != item->name.data;)
        type = span_from(token, 2);
    span_take_number(&type, &bits);
    if (span_is(next_token(item->text, &at), "[")) {
        struct span digits = next_token(item->text, &at);
        span_take_number(&digits, &count);
    }
    return (size_t)(bits / 8 * count);
}

void ptx_split(struct span ptx, struct blob *items) {
    size_t at = 0;
    for (struct span first; (first = next_token(ptx, &at)).size;) {
        size_t start = at -= first.size;
        bool is_header = span_is(first, ".version") || span_is(first, ".target") ||
                         span_is(first, ".address_size");
        struct item item = {.kind = is_header ? ITEM_HEADER : ITEM_OTHER};
        if (is_header || span_is(first, ".file"))
            at = past(ptx, at, "\n");
        else
            read_statement(ptx, start, &at, &item);
        item.text = span_slice(ptx, start, at - start);
        blob_append(items, SPAN_OF(&item));
    }
}
