/* Finds a kernel's symbol from its C++ name. The runtime has no demangler, so it uses the names in
 * the manifest, and without those it mangles what it can. */
#include "registration/kernel_names.h"

#include "fatbin/format/signature.h"
#include "util/order.h"
#include "util/string_set.h"

#include <limits.h>

enum {
    MAX_LISTED = 6,
    MAX_SHOWN = 500,   /* characters of each */
    MAX_COMPARED = 128 /* characters, for a suggestion */
};

struct candidates {
    size_t count;
    struct blob *symbol; /* of the last */
    struct text names;
};

static void clear_candidates(struct candidates *found) {
    found->count = 0;
    text_clear(&found->names);
}

static void add_candidate(struct candidates *found, const char *symbol, const char *shown) {
    found->symbol->size = 0;
    blob_append_string(found->symbol, symbol);
    if (found->count++ < MAX_LISTED)
        text_add(&found->names, "\n  %.*s", MAX_SHOWN, shown);
}

static void match_manifest(const struct manifest *manifest, const char *name,
                           const struct signature *typed, struct candidates *found) {
    unsigned best = 1;
    const char *symbol = NULL;
    for (size_t i = 0; (symbol = manifest_kernel_name(manifest, i)); i++) {
        const char *demangled = manifest_kernel_demangled(manifest, i);
        struct signature kernel = signature_split(demangled);
        /* A symbol that only other images have must not stand for a kernel of this one. */
        unsigned rank = strcmp(symbol, name) == 0 ? UINT_MAX : signature_match(typed, &kernel);
        if (rank > best)
            clear_candidates(found);
        if (rank >= best) {
            best = rank;
            add_candidate(found, symbol, demangled);
        }
    }
}

/* How the symbols of the functions with this name start. Returns whether it has a namespace. */
static bool mangle_start(struct span name, struct text *start) {
    bool is_nested = span_find(name, "::");
    text_add(start, is_nested ? "_ZN" : "_Z");
    while (name.size) {
        struct span part = span_trim(span_cut(&name, ':'));
        if (part.size)
            text_add(start, "%zu%.*s", part.size, (int)smaller(part.size, TEXT_CAPACITY),
                     part.data);
    }
    return is_nested;
}

/* Takes the next word from `rest` that begins with `start`. Empty after the last. */
static struct span take_symbol(struct span *rest, const struct text *start) {
    const uint8_t *at = span_find(*rest, start->chars);
    if (!at)
        return (struct span){0};
    struct span from = span_from(*rest, (size_t)(at - rest->data));
    size_t size = start->length;
    while (size < from.size && (is_identifier_char(from.data[size]) || from.data[size] == '$'))
        size++;
    *rest = span_from(from, size);
    return span_at_most(from, size);
}

/* Every kind of image has its symbols as plain text, unless it is compressed. The backend says
 * which of them are kernels. */
static fatrt_status search_image(struct call *call, struct module *module, struct span name,
                                 struct candidates *found) {
    struct native_kernel kernel = {0};
    struct string_set seen = {0};
    struct text start;
    text_clear(&start);
    bool is_nested = mangle_start(name, &start);
    TRY(module_load(call, module, &kernel.module));
    struct span rest = module->images[call->ops->id];
    vendor_code code = VENDOR_OK;
    for (struct span word; !code && (word = take_symbol(&rest, &start)).size;) {
        struct span after = span_from(word, start.length);
        if (is_nested && !span_starts_with(after, "E") && !span_starts_with(after, "I"))
            continue;
        char *symbol = strndup((const char *)word.data, word.size);
        seen.failed |= !symbol;
        if (symbol && !string_set_find(&seen, symbol)) {
            kernel.name = string_set_add(&seen, symbol);
            code = call->ops->kernel_find(&kernel);
            if (code == VENDOR_OK)
                add_candidate(found, symbol, symbol);
            code = code == VENDOR_NOT_FOUND ? VENDOR_OK : code;
        }
        free(symbol);
    }
    found->symbol->failed |= seen.failed;
    string_set_free(&seen);
    return call_result(call, code, "look the name up");
}

fatrt_status kernel_names_resolve(struct call *call, struct module *module, const char *name,
                                  struct blob *symbol) {
    struct signature typed = signature_split(name);
    struct candidates found = {.symbol = symbol};
    struct manifest manifest;
    clear_candidates(&found);
    TRY(module_open_manifest(module, &manifest));
    bool has_names = manifest.demangled.size;
    if (has_names)
        match_manifest(&manifest, name, &typed, &found);
    else if (typed.name.size)
        TRY(search_image(call, module, typed.name, &found));
    if (symbol->failed)
        return fail_no_memory(module->name);
    if (found.count > MAX_LISTED)
        text_add(&found.names, "\n  and %zu more", found.count - MAX_LISTED);
    if (!has_names && found.count && (typed.params.size || typed.template_args.size))
        return fail(FATRT_ERROR_NOT_FOUND, module->name,
                    "the types in \"%s\" can be compared only in a module from `fatrt embed` 0.2 "
                    "or later.\nGive the name alone if it is unique, or else one of these:%s",
                    name, found.names.chars);
    if (found.count > 1)
        return fail(FATRT_ERROR_NOT_FOUND, module->name,
                    "the kernel name \"%s\" is ambiguous.\nGive one of these:%s", name,
                    found.names.chars);
    return FATRT_OK;
}

/* The number of characters to insert, remove or replace. */
static size_t edit_distance(struct span left, struct span right) {
    size_t row[MAX_COMPARED + 1];
    left = span_at_most(left, MAX_COMPARED);
    right = span_at_most(right, MAX_COMPARED);
    for (size_t j = 0; j <= right.size; j++)
        row[j] = j;
    for (size_t i = 0; i < left.size; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < right.size; j++) {
            size_t replaced = diagonal + (left.data[i] != right.data[j]);
            diagonal = row[j + 1];
            row[j + 1] = smaller(replaced, smaller(row[j], diagonal) + 1);
        }
    }
    return row[right.size];
}

static size_t group_distance(struct span typed, struct span kernel) {
    return typed.size ? edit_distance(typed, kernel) : 0;
}

void kernel_names_suggest(const struct manifest *manifest, const char *name, struct text *out) {
    struct signature typed = signature_split(name);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; manifest_kernel_name(manifest, i); i++) {
        const char *other = after_prefix(name, "_Z") ? manifest_kernel_name(manifest, i)
                                                     : manifest_kernel_demangled(manifest, i);
        struct signature kernel = signature_split(other);
        struct span inner = kernel.name;
        for (const uint8_t *at; !span_find(typed.name, "::") && (at = span_find(inner, "::"));)
            inner = span_from(inner, (size_t)(at - inner.data) + 2);
        size_t distance = edit_distance(typed.name, inner);
        if (2 * distance > smaller(typed.name.size, MAX_COMPARED))
            continue;
        /* The name counts for more than the types can. */
        distance = distance * 3 * MAX_COMPARED + group_distance(typed.params, kernel.params) +
                   group_distance(typed.template_args, kernel.template_args);
        if (distance < least) {
            least = distance;
            nearest = other;
        }
    }
    if (nearest)
        text_add(out, "The nearest name is %.*s. ", MAX_SHOWN, nearest);
}
