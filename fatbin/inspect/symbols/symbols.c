/* Keeps the sorted lists of an image's kernels and variables. */
#include "fatbin/inspect/symbols/symbols.h"

#include <stdlib.h>

enum {
    MAX_NAME_BYTES = 256 << 20
};

struct symbol *symbol_add(struct symbol_list *list, struct span name, struct text *why) {
    /* Symbols may share one long name, so the image's size does not bound their copies. */
    if ((list->name_bytes += name.size) > MAX_NAME_BYTES) {
        refuse(why, "its symbols' names pass the limit of %d MiB", MAX_NAME_BYTES >> 20);
        return NULL;
    }
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        struct symbol *items = reallocarray(list->items, capacity, sizeof *items);
        if (items) {
            list->items = items;
            list->capacity = capacity;
        }
    }
    char *copy = list->count < list->capacity ? strndup((const char *)name.data, name.size) : NULL;
    if (!copy) {
        refuse(why, "out of memory");
        return NULL;
    }
    list->items[list->count] = (struct symbol){.name = copy};
    return &list->items[list->count++];
}

static int compare_symbols(const void *left, const void *right) {
    return strcmp(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

static int compare_name(const void *name, const void *symbol) {
    return strcmp(name, ((const struct symbol *)symbol)->name);
}

struct symbol *symbol_find(const struct symbol_list *list, const char *name) {
    if (list->count == 0)
        return NULL;
    return bsearch(name, list->items, list->count, sizeof *list->items, compare_name);
}

static void sort_list(struct symbol_list *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_symbols);
}

bool symbols_finish(struct symbols *symbols, struct text *why) {
    sort_list(&symbols->kernels);
    sort_list(&symbols->variables);
    for (size_t i = 0; i < symbols->kernels.count; i++)
        if (symbols->kernels.items[i].params.failed || symbols->kernels.items[i].param_kinds.failed)
            return refuse(why, "out of memory");
    return true;
}

static void free_list(struct symbol_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].demangled);
        blob_free(&list->items[i].params);
        blob_free(&list->items[i].param_kinds);
    }
    free(list->items);
}

void symbols_free(struct symbols *symbols) {
    free_list(&symbols->kernels);
    free_list(&symbols->variables);
    *symbols = (struct symbols){0};
}

bool symbols_read_image(const struct image *image, struct symbols *symbols, struct text *why) {
    if (!symbols_are_readable(image))
        return true;
    struct decompressor decompressor = {0};
    struct image plain = *image;
    bool read =
        decompress(&decompressor, &plain, why) &&
        (!image->compression || image_check(&plain, why)) &&
        (plain.kind == IMAGE_CUBIN   ? symbols_read_cubin(plain.payload, symbols, why)
         : plain.kind == IMAGE_PTX   ? symbols_read_ptx(plain.payload, symbols, why)
         : plain.kind == IMAGE_SPIRV ? symbols_read_spirv(plain.payload, symbols, why)
                                     : symbols_read_code_object(plain.payload, symbols, why));
    decompressor_free(&decompressor);
    return read;
}
