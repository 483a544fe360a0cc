/* Checks that the images of one module or container agree on kernel parameters and variable sizes,
 * and that no two have the same target. */
#include "fatbin/inspect/write/agreement.h"

#include "fatbin/format/image_abi.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_NAMES = 5
};

struct target_entry {
    size_t member;
    char name[TARGET_NAME_SIZE + 32]; /* "cubin sm_80" */
};

/* Where a symbol is in its merged list, until that is sorted. */
struct name_entry {
    const char *name;
    size_t index;
};

static void add_params(struct text *out, const struct symbol *kernel) {
    text_add(out, "(");
    for (struct cursor sizes = cursor_at(blob_span(&kernel->params), 0); cursor_more(&sizes);) {
        const char *gap = sizes.at ? ", " : "";
        text_add(out, "%s%u", gap, cursor_u32(&sizes));
    }
    text_add(out, ")");
}

/* The label of the first image that states the kernel's parameters, or that has the variable. */
static const char *first_to_declare(const struct agreement *agreement,
                                    const struct symbol *symbol) {
    const struct member_image *member = NULL;
    bool is_kernel = symbol->kind == FATRT_SYMBOL_KERNEL;
    for (size_t i = 0; (member = agreement_member(agreement, i)); i++) {
        const struct symbol *found = symbol_find(
            is_kernel ? &member->symbols.kernels : &member->symbols.variables, symbol->name);
        if (found && (!is_kernel || found->params_known))
            return member->label;
    }
    return "";
}

/* Compilers number their own variables, such as string literals, differently for each target. */
static bool is_generated_variable(const char *name) {
    return after_prefix(name, "__") || strpbrk(name, "$.");
}

/* One compiler may mark a pointer where another writes a 64-bit integer. */
static enum param_kind merge_kind(enum param_kind left, enum param_kind right) {
    if (left == right || !left || !right)
        return left ? left : right;
    bool is_pointer = (left == PARAM_POINTER && right == PARAM_INTEGER) ||
                      (left == PARAM_INTEGER && right == PARAM_POINTER);
    return is_pointer ? PARAM_POINTER : PARAM_DISPUTED;
}

static void merge_kinds(const struct symbol *symbol, struct symbol *merged) {
    struct blob *kinds = &merged->param_kinds;
    if (kinds->size < symbol->param_kinds.size)
        blob_append_zeros(kinds, symbol->param_kinds.size - kinds->size);
    for (size_t i = 0; i < kinds->size; i++)
        kinds->data[i] = (uint8_t)merge_kind(kinds->data[i], symbol_param_kind(symbol, i));
}

static bool merge_symbol(const struct agreement *agreement, const struct member_image *member,
                         const struct symbol *symbol, struct symbol *merged, struct text *why) {
    if (symbol->kind != FATRT_SYMBOL_KERNEL)
        return symbol->size == merged->size || !symbol->size || !merged->size ||
               is_generated_variable(symbol->name) ||
               refuse(why,
                      "%s and %s disagree on the size of the variable %s: %" PRIu64 " and %" PRIu64
                      " bytes",
                      first_to_declare(agreement, symbol), member->label, symbol->name,
                      merged->size, symbol->size);
    if (symbol->params_known && !merged->params_known) {
        merged->params_known = true;
        blob_append(&merged->params, blob_span(&symbol->params));
    }
    if (symbol->params_known)
        merge_kinds(symbol, merged);
    if (merged->params.failed)
        return refuse(why, "out of memory");
    if (!symbol->params_known ||
        span_equals(blob_span(&symbol->params), blob_span(&merged->params)))
        return true;
    text_add(why, "%s and %s disagree on the parameters of the kernel %s, which have the sizes ",
             first_to_declare(agreement, symbol), member->label, symbol->name);
    add_params(why, merged);
    text_add(why, " and ");
    add_params(why, symbol);
    return false;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct name_entry *)left)->name,
                  ((const struct name_entry *)right)->name);
}

static struct symbol *find_or_add(struct symbol_list *merged, void **by_name,
                                  const struct symbol *symbol, struct text *why) {
    struct name_entry *const *found =
        tfind(&(struct name_entry){.name = symbol->name}, by_name, compare_names);
    if (found)
        return &merged->items[(*found)->index];
    struct symbol *added = symbol_add(merged, span_of_string(symbol->name), why);
    if (!added)
        return NULL;
    added->size = symbol->size;
    struct name_entry *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (struct name_entry){added->name, merged->count - 1};
    if (entry && tsearch(entry, by_name, compare_names))
        return added;
    free(entry);
    refuse(why, "out of memory");
    return NULL;
}

/* An image may have a name twice. */
static bool is_merged(const struct symbol_list *list, size_t index) {
    const char *name = list->items[index].name;
    return (index == 0 || strcmp(name, list->items[index - 1].name) != 0) &&
           strcmp(name, ASSERT_CHANNEL_NAME) != 0;
}

static bool merge_list(const struct agreement *agreement, const struct member_image *member,
                       const struct symbol_list *list, struct symbol_list *merged, void **by_name,
                       struct text *why) {
    for (size_t i = 0; i < list->count; i++) {
        if (!is_merged(list, i))
            continue;
        struct symbol *known = find_or_add(merged, by_name, &list->items[i], why);
        if (!known || !merge_symbol(agreement, member, &list->items[i], known, why))
            return false;
    }
    return true;
}

static bool merge_member(struct agreement *agreement, const struct member_image *member,
                         struct text *why) {
    return merge_list(agreement, member, &member->symbols.kernels, &agreement->merged.kernels,
                      &agreement->kernels_by_name, why) &&
           merge_list(agreement, member, &member->symbols.variables, &agreement->merged.variables,
                      &agreement->variables_by_name, why);
}

static struct member_image *add_member(struct agreement *agreement, const char *path,
                                       const char *name, struct text *why) {
    struct member_image *member = blob_add_item(&agreement->members, sizeof *member);
    if (member && (path ? asprintf(&member->label, "%s (%s)", path, name)
                        : asprintf(&member->label, "%s", name)) >= 0)
        return member;
    if (member)
        member->label = NULL;
    refuse(why, "out of memory");
    return NULL;
}

static int compare_targets(const void *left, const void *right) {
    return strcmp(((const struct target_entry *)left)->name,
                  ((const struct target_entry *)right)->name);
}

/* The same image twice is harmless. Images that are only inputs to a link may share a target. */
static bool claim_target(struct agreement *agreement, const struct member_image *member,
                         const char *name, struct text *why) {
    struct target_entry *entry = malloc(sizeof *entry);
    struct target_entry *const *found = NULL;
    if (entry) {
        entry->member = (size_t)(member - agreement_member(agreement, 0));
        snprintf(entry->name, sizeof entry->name, "%.*s", (int)sizeof entry->name - 1, name);
        found = tsearch(entry, &agreement->by_target, compare_targets);
    }
    if (!found || *found != entry)
        free(entry);
    if (!found)
        return refuse(why, "out of memory");
    const struct member_image *first = agreement_member(agreement, (*found)->member);
    return first->hash == member->hash ||
           refuse(why,
                  "%s and %s are different code for one target, and only one of them would be "
                  "loaded. Link them into one image, or keep them apart",
                  first->label, member->label);
}

/* PTX is stored with one or more NULs after it. */
static uint64_t hash_image(const struct image *plain) {
    struct span bytes = plain->payload;
    while (bytes.size && bytes.data[bytes.size - 1] == 0)
        bytes.size--;
    return span_hash(bytes, 0);
}

bool agreement_add_image(struct agreement *agreement, const char *path, const struct image *image,
                         struct text *why) {
    struct text name;
    struct image plain = *image;
    text_clear(&name);
    image_name(image, &name);
    struct member_image *member = add_member(agreement, path, name.chars, why);
    if (member)
        member->can_load = image->kind != IMAGE_LTOIR && image->kind != IMAGE_BITCODE &&
                           (image->kind != IMAGE_SPIRV || target_is_amd_spirv(&image->target));
    if (!member || !symbols_are_readable(image))
        return member;
    member->is_readable = true;
    bool read = decompress(&agreement->decompressor, &plain, why) &&
                (!image->compression || image_check(&plain, why)) &&
                symbols_read_image(&plain, &member->symbols, why);
    member->hash = read ? hash_image(&plain) : 0;
    return read ? claim_target(agreement, member, name.chars, why) &&
                      merge_member(agreement, member, why)
                : refuse(why, " (%s)", name.chars);
}

bool agreement_add_host(struct agreement *agreement, const char *path, struct span bytes,
                        struct text *why) {
    struct member_image *member = add_member(agreement, path, "host", why);
    if (member)
        member->is_readable = member->can_load = true;
    return member && symbols_read_host(bytes, &member->symbols, why) &&
           merge_member(agreement, member, why);
}

bool agreement_finish(struct agreement *agreement, struct text *why) {
    return symbols_finish(&agreement->merged, why);
}

bool agreement_describe_gap(const struct agreement *agreement, const struct member_image *member,
                            struct text *out) {
    const struct symbol_list *all = &agreement->merged.kernels;
    const struct symbol_list *own = &member->symbols.kernels;
    size_t missing = member->is_readable ? all->count : 0;
    for (size_t i = 0; i < own->count; i++)
        missing -= is_merged(own, i);
    text_clear(out);
    text_add(out, "%s lacks kernels that other images have: ", member->label);
    for (size_t i = 0, named = 0; i < all->count && named < missing && named < MAX_NAMES; i++)
        if (!symbol_find(own, all->items[i].name))
            text_add(out, "%s%s", named++ ? ", " : "", all->items[i].name);
    if (missing > MAX_NAMES)
        text_add(out, " and %zu more", missing - MAX_NAMES);
    return missing;
}

void agreement_free(struct agreement *agreement) {
    struct member_image *member = NULL;
    for (size_t i = 0; (member = blob_item(&agreement->members, i, sizeof *member)); i++) {
        free(member->label);
        symbols_free(&member->symbols);
    }
    blob_free(&agreement->members);
    symbols_free(&agreement->merged);
    decompressor_free(&agreement->decompressor);
    tdestroy(agreement->by_target, free);
    tdestroy(agreement->kernels_by_name, free);
    tdestroy(agreement->variables_by_name, free);
}
