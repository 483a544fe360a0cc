/* Lists what PTX defines for a device link, and what it needs from one. */
#include "fatbin/format/nvidia/link_symbols.h"
#include "fatbin/format/nvidia/ptx.h"

#include <stdlib.h>

struct declaration {
    struct span name;
    struct span body; /* or a variable's initializer */
    struct span user;
    struct link_symbol symbol;
    bool is_defined;
};

static int compare_declarations(const void *left, const void *right) {
    return span_compare(((const struct declaration *)left)->name,
                        ((const struct declaration *)right)->name);
}

static void skip_statement(struct cursor *cursor) {
    for (struct span token; (token = ptx_next_token(cursor)).size && !span_is(token, ";");)
        if (span_is(token, "{"))
            ptx_skip_block(cursor);
}

/* After `.func`, `.global` or their like: attributes, results, the name, parameters and the body.
 */
static void read_rest(struct cursor *cursor, struct declaration *declaration) {
    struct span token;
    size_t depth = 0;
    while ((token = ptx_next_token(cursor)).size && !strchr(";{=", token.data[0])) {
        if (!depth && !declaration->name.size && !strchr(".()0123456789", token.data[0]))
            declaration->name = token;
        if (span_is(token, ".pragma")) /* it has a semicolon, and the body follows that */
            skip_statement(cursor);
        depth += span_is(token, "(");
        depth -= depth && span_is(token, ")");
    }
    uint64_t start = cursor->at;
    if (span_is(token, "{"))
        declaration->is_defined |= ptx_skip_block(cursor);
    if (span_is(token, "="))
        skip_statement(cursor);
    declaration->body = span_slice(cursor->bytes, start, cursor->at - start);
}

static void list_declarations(struct span text, struct blob *list) {
    struct cursor cursor = cursor_at(text, 0);
    struct span previous = {0};
    for (struct span token; (token = ptx_next_token(&cursor)).size; previous = token) {
        bool is_weak = span_is(previous, ".weak") || span_is(previous, ".common");
        struct declaration declaration = {
            .symbol = {.binding = span_is(previous, ".visible") ? BINDING_STRONG
                                  : is_weak                     ? BINDING_WEAK
                                                                : BINDING_LOCAL,
                       .is_kernel = span_is(token, ".entry"),
                       .is_variable = span_is(token, ".global") || span_is(token, ".const")}};
        const struct link_symbol *symbol = &declaration.symbol;
        declaration.is_defined =
            span_is(token, ".alias") || (symbol->is_variable && !span_is(previous, ".extern"));
        if (span_is(token, "{"))
            ptx_skip_block(&cursor);
        else if (declaration.is_defined || symbol->is_kernel || symbol->is_variable ||
                 span_is(token, ".func"))
            read_rest(&cursor, &declaration);
        if (declaration.name.size)
            blob_append(list, SPAN_OF(&declaration));
    }
}

/* Leaves one declaration for each name, and returns how many that is. */
static size_t merge(struct declaration *all, size_t count) {
    size_t kept = 0;
    qsort(all, count, sizeof *all, compare_declarations);
    for (size_t i = 0; i < count; i++) {
        struct declaration *last = kept ? &all[kept - 1] : NULL;
        if (!last || !span_equals(last->name, all[i].name)) {
            all[kept++] = all[i];
            continue;
        }
        last->is_defined |= all[i].is_defined;
        if (all[i].body.size)
            last->body = all[i].body;
        if (all[i].symbol.binding > last->symbol.binding)
            last->symbol.binding = all[i].symbol.binding;
    }
    return kept;
}

static bool is_undefined(const struct declaration *declaration) {
    return !declaration->is_defined && !driver_defines(declaration->name);
}

/* A declaration alone is harmless, so the name must occur in a body. */
static void find_users(struct declaration *all, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct cursor cursor = cursor_at(all[i].body, 0);
        for (struct declaration key = {0}; (key.name = ptx_next_token(&cursor)).size;) {
            struct declaration *used = bsearch(&key, all, count, sizeof key, compare_declarations);
            if (used && !used->user.size && is_undefined(used))
                used->user = all[i].name;
        }
    }
}

void link_symbols_read_ptx(struct span text, struct link_symbols *symbols) {
    struct blob list = {0};
    list_declarations(text, &list);
    struct declaration *all = blob_item(&list, 0, sizeof *all);
    size_t count = all ? merge(all, list.size / sizeof *all) : 0;
    bool has_undefined = false;
    for (size_t i = 0; i < count; i++)
        has_undefined |= is_undefined(&all[i]);
    if (has_undefined)
        find_users(all, count);
    for (size_t i = 0; i < count; i++) {
        struct link_symbol symbol = all[i].symbol;
        if (!all[i].is_defined)
            symbol.binding = all[i].user.size ? BINDING_NEEDED : BINDING_LOCAL;
        else if (symbol.is_kernel && symbol.binding == BINDING_LOCAL)
            symbol.binding = BINDING_WEAK; /* the host can launch it all the same */
        if (symbol.binding != BINDING_LOCAL)
            link_symbols_add(symbols, symbol, all[i].name, all[i].user);
    }
    symbols->list.failed |= list.failed;
    blob_free(&list);
}
