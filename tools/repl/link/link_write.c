/* Writes the PTX that the linker has gathered. */
#include "tools/repl/link/linker.h"

#include "tools/repl/link/function_addresses.h"

#include <inttypes.h>
#include <stdlib.h>

#define FUNCTION_TABLE "$fatrt_functions"

/* What is copied in gets its source's number, since each source has its own local names. */
void link_add_name(const struct link *link, const struct link_use *use, struct blob *out) {
    if (use->binding)
        blob_print(out, "%%fatrt_at%zu", use->binding);
    else
        blob_append(out, use->item->name);
    if (!use->binding && use->source != link->own && !use->item->is_extern)
        blob_print(out, "$%u", use->source->number);
}

/* A constant that is reached by its address is read as global memory. The text does not say which
 * register holds which constant's address, so the input's own constants become globals too. */
static void add_plain(const struct link *link, struct span text, struct blob *out) {
    static const char space[] = ".const";
    for (const uint8_t *found; link->binds_constant && (found = span_find(text, space));) {
        blob_append(out, span_slice(text, 0, (size_t)(found - text.data)));
        blob_print(out, ".global");
        text = span_from(text, (size_t)(found - text.data) + strlen(space));
    }
    blob_append(out, text);
}

static size_t count_addressed_functions(void) {
    size_t count = 0;
    while (addressed_function(count))
        count++;
    return count;
}

/* This module's own address of each function, in the order of their addresses in the session. The
 * last entry stands for every other address. */
static void add_function_table(struct link *link, struct blob *out) {
    size_t count = count_addressed_functions();
    blob_print(out, ".global .align 8 .u64 " FUNCTION_TABLE "[%zu] = {", count + 1);
    for (size_t i = 0; i <= count; i++) {
        const struct addressed_function *function = addressed_function(i);
        const struct link_use *use = function && function->item
                                         ? link_use_of(link, function->source, function->item->name)
                                         : link_unknown_function(link);
        if (use)
            link_add_name(link, use, out);
        blob_print(out, i < count ? ", " : "};\n");
    }
}

/* PTX allows no branch between a call's arguments and the call. */
static void add_table_lookup(struct span pointer, struct blob *out) {
    blob_print(out,
               "\n\tsub.u64 %%fatrt_callee, %.*s, %" PRIu64 ";"
               "\n\tshr.u64 %%fatrt_callee, %%fatrt_callee, 3;"
               "\n\tmin.u64 %%fatrt_callee, %%fatrt_callee, %zu;"
               "\n\tmov.u64 %%fatrt_table, " FUNCTION_TABLE ";"
               "\n\tmad.lo.u64 %%fatrt_callee, %%fatrt_callee, 8, %%fatrt_table;"
               "\n\tld.global.u64 %%fatrt_callee, [%%fatrt_callee];",
               (int)pointer.size, (const char *)pointer.data, FIRST_FUNCTION_ADDRESS,
               count_addressed_functions());
}

/* `text` is a part of the user's. */
static void add_renamed(struct link *link, const struct link_use *user, struct span text,
                        struct blob *out) {
    size_t at = 0;
    size_t done = 0;
    for (struct ptx_name name; (name = ptx_next_name(text, &at)).word.size;) {
        const struct link_use *use = link_use_of(link, user->source, name.word);
        if (!use && !name.is_called)
            continue;
        if (!use) {
            add_plain(link, span_slice(text, done, name.call_at - done), out);
            add_table_lookup(name.word, out);
            done = name.call_at;
        }
        add_plain(link, span_slice(text, done, at - name.word.size - done), out);
        if (!use)
            blob_print(out, "%%fatrt_callee");
        else if (ptx_takes_function_address(user->item, name, use->item))
            blob_print(out, "%" PRIu64, link_function_address(link, use));
        else
            link_add_name(link, use, out);
        done = at;
    }
    add_plain(link, span_from(text, done), out);
}

/* Debug data is left out, since it names what has been renamed or dropped. */
static void add_function(struct link *link, const struct link_use *use, struct blob *out) {
    const struct link_binding *binding = NULL;
    struct blob body = {0};
    add_renamed(link, use, span_at_most(use->item->text, use->item->body_at + 1), out);
    for (size_t i = 0; (binding = blob_item(&link->bindings, i, sizeof *binding)); i++)
        blob_print(out, "\n\t.reg .b64 %%fatrt_at%zu; mov.b64 %%fatrt_at%zu, %" PRIuPTR ";", i + 1,
                   i + 1, (uintptr_t)binding->address);
    if (link->calls_indirectly)
        blob_print(out, "\n\t.reg .b64 %%fatrt_callee, %%fatrt_table;");
    for (struct span rest = span_from(use->item->text, use->item->body_at + 1); rest.size;) {
        struct span line = span_cut(&rest, '\n');
        if (!span_starts_with(span_trim(line), ".loc\t"))
            blob_append(&body, line);
        blob_append(&body, span_of_string("\n"));
    }
    add_renamed(link, use, blob_span(&body), out);
    out->failed |= body.failed;
    blob_free(&body);
}

/* Without the ", debug" of the target. */
static void add_header(const struct link *link, struct blob *out) {
    const struct item *item = NULL;
    for (size_t i = 0; (item = ptx_source_item(link->own, i)) && item->kind == ITEM_HEADER; i++) {
        struct span line = item->text;
        blob_append(out, span_cut(&line, ','));
        blob_print(out, "\n");
    }
}

/* In the order of their sources, and of the items within one, since an initial value may name an
 * earlier variable. */
static int compare_uses(const void *left_use, const void *right_use) {
    const struct link_use *left = left_use;
    const struct link_use *right = right_use;
    if (left->source != right->source)
        return left->source->number < right->source->number ? -1 : 1;
    return (left->item > right->item) - (left->item < right->item);
}

/* PTX wants each name declared before it is used. */
void link_write(struct link *link, struct blob *out) {
    const struct link_use *use = NULL;
    if (link->uses.size)
        qsort(link->uses.data, link->uses.size / sizeof *use, sizeof *use, compare_uses);
    add_header(link, out);
    for (size_t i = 0; (use = blob_item(&link->uses, i, sizeof *use)); i++) {
        const struct item *item = use->item;
        if (item->kind != ITEM_FUNCTION && !(item->kind == ITEM_KERNEL && item->is_extern))
            continue;
        add_renamed(link, use, item->body_at ? span_at_most(item->text, item->body_at) : item->text,
                    out);
        blob_print(out, item->body_at ? ";\n" : "\n");
    }
    for (size_t i = 0; (use = blob_item(&link->uses, i, sizeof *use)); i++)
        if (!item_is_code(use->item) && !use->binding) {
            add_renamed(link, use, use->item->text, out);
            blob_print(out, "\n");
        }
    if (link->calls_indirectly)
        add_function_table(link, out);
    for (size_t i = 0; (use = blob_item(&link->uses, i, sizeof *use)); i++)
        if (use->item->body_at)
            add_function(link, use, out);
}
