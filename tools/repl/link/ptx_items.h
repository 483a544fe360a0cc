/* Splits the PTX that LLVM writes into its top-level items, and finds the names that one uses. */
#ifndef TOOLS_REPL_LINK_PTX_ITEMS_H
#define TOOLS_REPL_LINK_PTX_ITEMS_H

#include "util/blob.h"

enum item_kind {
    ITEM_HEADER, /* .version, .target or .address_size */
    ITEM_OTHER,  /* debug data and the like */
    ITEM_GLOBAL,
    ITEM_CONSTANT,
    ITEM_SHARED,
    ITEM_FUNCTION,
    ITEM_KERNEL
};

struct item {
    enum item_kind kind;
    bool is_extern;
    bool is_visible; /* .visible or .weak */
    bool is_weak, is_managed;
    struct span name; /* empty for the first two kinds */
    struct span text;
    size_t body_at; /* of the brace that opens a function's body; 0 if it has none */
};

static inline bool item_is_code(const struct item *item) {
    return item->kind >= ITEM_FUNCTION;
}

static inline bool item_is_definition(const struct item *item) {
    return item_is_code(item) ? item->body_at != 0 : item->name.size && !item->is_extern;
}

/* A variable of which the session must have one copy. */
static inline bool item_is_mutable(const struct item *item) {
    return (item->kind == ITEM_GLOBAL || item->kind == ITEM_CONSTANT) && item->is_visible &&
           !item->is_weak && !item->is_extern;
}

/* Of a variable, in bytes. */
size_t item_size(const struct item *item);

/* Appends the items, which point into `ptx`. */
void ptx_split(struct span ptx, struct blob *items);

/* A word that may name an item, or the register that an indirect call goes through. */
struct ptx_name {
    struct span word;
    bool is_called;
    size_t call_at; /* where that instruction starts, with its predicate */
};

/* The next at or after `*at`. Its word is empty if there is none. */
struct ptx_name ptx_next_name(struct span text, size_t *at);

/* Whether `name`, which stands for `named` in the text of `user`, takes a function's address. */
static inline bool ptx_takes_function_address(const struct item *user, struct ptx_name name,
                                              const struct item *named) {
    return named->kind == ITEM_FUNCTION && !name.is_called && name.word.data != user->name.data;
}

#endif
