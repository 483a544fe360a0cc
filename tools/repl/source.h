/* The PTX of one input, or of a part of libdevice, with its items by name. */
#ifndef TOOLS_REPL_SOURCE_H
#define TOOLS_REPL_SOURCE_H

#include "tools/repl/ptx_items.h"

struct source {
    struct source *older;
    unsigned number;
    bool is_library; /* so its variables are constant tables */
    struct blob text;
    struct blob items, by_name; /* of struct item, and of pointers to those that have a name */
};

/* Copies the text. Null if memory ran out. */
struct source *source_new(struct span ptx);
void source_free(struct source *source);

static inline const struct item *source_item(const struct source *source, size_t index) {
    return blob_item(&source->items, index, sizeof(struct item));
}

/* The definition of the name if there is one, else a declaration, else null. */
const struct item *source_find(const struct source *source, struct span name);

#endif
