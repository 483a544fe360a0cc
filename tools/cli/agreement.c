/* Merges the symbols of a module's images, and warns where they disagree. */
#include "tools/cli/agreement.h"

#include "fatbin/image_abi.h"
#include "tools/cli/command.h"

enum {
    MOST_WARNINGS = 10, /* of each sort */
    MOST_NAMES = 5
};

static bool is_readable(const struct image_record *record) {
    return record->host || symbols_are_readable(&record->image);
}

/* "a.fatbin (cubin sm_80)" */
static void add_label(struct text *out, const struct image_record *record) {
    text_add(out, "%s (%s", record->path, record->host ? "host" : "");
    if (!record->host)
        image_name(&record->image, out);
    text_add(out, ")");
}

/* Adds the names that `merged` lacks. It must be sorted again afterwards. */
static bool add_new_names(struct symbol_list *merged, const struct symbol_list *list,
                          struct text *why) {
    size_t sorted_count = merged->count;
    for (size_t i = 0; i < list->count; i++) {
        const struct symbol *symbol = &list->items[i];
        struct symbol_list sorted = {.items = merged->items, .count = sorted_count};
        bool repeated = i && strcmp(symbol->name, list->items[i - 1].name) == 0;
        if (repeated || strcmp(symbol->name, ASSERT_CHANNEL_NAME) == 0 ||
            symbol_find(&sorted, symbol->name))
            continue;
        struct symbol *added = symbol_add(merged, span_of_string(symbol->name), why);
        if (!added)
            return false;
        added->size = symbol->size;
    }
    return true;
}

static bool same_params(const struct symbol *left, const struct symbol *right) {
    size_t size = left->params.size;
    return size == right->params.size &&
           (size == 0 || memcmp(left->params.data, right->params.data, size) == 0);
}

static void merge_params(const struct image_record *records, size_t count, struct symbol *kernel,
                         size_t *warnings) {
    const struct image_record *source = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct symbol *found = symbol_find(&records[i].symbols.kernels, kernel->name);
        if (!found || !found->params_known || (source && same_params(found, kernel)))
            continue;
        kernel->params_known = !source;
        if (!source) {
            source = &records[i];
            blob_append(&kernel->params, blob_span(&found->params));
            continue;
        }
        struct text both;
        text_clear(&both);
        add_label(&both, source);
        text_add(&both, " and ");
        add_label(&both, &records[i]);
        if (++*warnings <= MOST_WARNINGS)
            warn_user("%s disagree on the parameters of the kernel %s", both.chars, kernel->name);
        return;
    }
}

static void warn_of_missing(const struct image_record *record, const struct symbol_list *all,
                            size_t *warnings) {
    struct text text;
    size_t missing = 0;
    text_clear(&text);
    add_label(&text, record);
    text_add(&text, " lacks kernels that other images have: ");
    for (size_t i = 0; i < all->count; i++)
        if (!symbol_find(&record->symbols.kernels, all->items[i].name) && missing++ < MOST_NAMES)
            text_add(&text, "%s%s", missing > 1 ? ", " : "", all->items[i].name);
    if (missing > MOST_NAMES)
        text_add(&text, " and %zu more", missing - MOST_NAMES);
    if (missing && ++*warnings <= MOST_WARNINGS)
        warn_user("%s", text.chars);
}

static void warn_of_twin(const struct image_record *records, size_t index, size_t *warnings) {
    const struct image *image = &records[index].image;
    for (size_t i = 0; i < index && !records[index].host; i++) {
        const struct image *other = &records[i].image;
        if (other->kind != image->kind || !target_equals(&other->target, &image->target))
            continue;
        struct text label;
        text_clear(&label);
        add_label(&label, &records[index]);
        if (++*warnings <= MOST_WARNINGS)
            warn_user("%s has the same target as an image of %s, and only one is loaded. "
                      "Link them together, or embed them as separate modules.",
                      label.chars, records[i].path);
        return;
    }
}

static void warn_of_rest(size_t warnings, const char *what) {
    if (warnings > MOST_WARNINGS)
        warn_user("%zu more %s", warnings - MOST_WARNINGS, what);
}

bool agreement_merge(const struct image_record *records, size_t count, struct symbols *merged) {
    struct text why;
    text_clear(&why);
    for (size_t i = 0; i < count; i++)
        if (!add_new_names(&merged->kernels, &records[i].symbols.kernels, &why) ||
            !add_new_names(&merged->variables, &records[i].symbols.variables, &why) ||
            !symbols_finish(merged, &why))
            return complain("%s", why.chars);
    size_t conflicts = 0;
    size_t gaps = 0;
    size_t twins = 0;
    bool any_readable = false;
    for (size_t i = 0; i < merged->kernels.count; i++)
        merge_params(records, count, &merged->kernels.items[i], &conflicts);
    for (size_t i = 0; i < count; i++) {
        warn_of_twin(records, i, &twins);
        any_readable = any_readable || is_readable(&records[i]);
        if (is_readable(&records[i]))
            warn_of_missing(&records[i], &merged->kernels, &gaps);
    }
    warn_of_rest(conflicts, "kernels have parameters that differ");
    warn_of_rest(gaps, "images lack kernels");
    warn_of_rest(twins, "images repeat a target");
    if (!any_readable)
        warn_user(
            "no image is a cubin, PTX, a code object or host code. The driver does not run LTO-IR "
            "or bitcode: link it first, with nvcc -dlink -dlto, nvJitLink or hipcc --hip-link.");
    return symbols_finish(merged, &why) || complain("%s", why.chars);
}
