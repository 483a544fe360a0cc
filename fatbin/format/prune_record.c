/* Reads and writes a prune record. */
#include "fatbin/format/prune_record.h"

#include <stdio.h>

#define PTX_PREFIX "compute_"
#define TILE_IR_WORD "tileir"

static const char *const keys[PRUNE_FIELD_COUNT] = {"for",     "dropped", "intended",
                                                    "emptied", "lacking", "missing"};

struct span prune_record_at(struct span bytes) {
    const char *text = span_starts_with(bytes, PRUNE_RECORD_MAGIC ";")
                           ? span_string(span_at_most(bytes, MAX_PRUNE_RECORD_SIZE), 0)
                           : NULL;
    return text ? span_of_string(text) : (struct span){0};
}

struct span prune_record_list(struct span record, enum prune_field field) {
    while (record.size) {
        struct span list = span_cut(&record, ';');
        if (span_is(span_cut(&list, ' '), keys[field]))
            return list;
    }
    return (struct span){0};
}

static bool read_word(struct span word, struct image *image) {
    char name[TARGET_NAME_SIZE];
    struct span number = span_at_most(span_from(word, strlen(PTX_PREFIX)), sizeof name / 2);
    *image = (struct image){.kind = IMAGE_CUBIN};
    if (span_is(word, TILE_IR_WORD)) {
        *image = (struct image){.kind = IMAGE_TILEIR, .target.vendor = VENDOR_NVIDIA};
        return true;
    }
    if (span_starts_with(word, PTX_PREFIX) && number.size) {
        snprintf(name, sizeof name, "sm_%.*s", (int)number.size, (const char *)number.data);
        word = span_of_string(name);
        image->kind = IMAGE_PTX;
    }
    if (span_starts_with(word, "sm_"))
        return target_parse_nvidia(word, &image->target);
    image->kind = span_is(word, SPIRV_AMD_TARGET) ? IMAGE_SPIRV : IMAGE_CODE_OBJECT;
    return target_parse_amd(word, &image->target);
}

bool prune_list_next(struct span *list, struct image *image) {
    while (list->size)
        if (read_word(span_cut(list, ' '), image))
            return true;
    return false;
}

bool prune_list_has(struct span list, const struct target *gpu) {
    for (struct image listed; prune_list_next(&list, &listed);)
        if (target_equals(&listed.target, gpu))
            return true;
    return false;
}

/* The limit keeps a whole record within MAX_PRUNE_RECORD_SIZE, which no real file comes near. */
static void add_word(struct blob *list, struct span word) {
    for (struct span rest = blob_span(list); rest.size;)
        if (span_equals(span_cut(&rest, ' '), word))
            return;
    if (!word.size || list->size + word.size > MAX_PRUNE_RECORD_SIZE / (PRUNE_FIELD_COUNT + 1))
        return;
    if (list->size)
        blob_append(list, span_of_string(" "));
    blob_append(list, word);
}

void prune_lists_add(struct prune_lists *lists, enum prune_field field, struct span words) {
    while (words.size)
        add_word(&lists->lists[field], span_cut(&words, ' '));
}

void prune_lists_add_gpu(struct prune_lists *lists, enum prune_field field,
                         const struct target *gpu) {
    struct target_name name = target_name(gpu);
    if (target_is_named(gpu) && !strpbrk(name.chars, "; "))
        add_word(&lists->lists[field], span_of_string(name.chars));
}

void prune_lists_add_image(struct prune_lists *lists, enum prune_field field,
                           const struct image *image) {
    char word[TARGET_NAME_SIZE + sizeof PTX_PREFIX] = TILE_IR_WORD;
    if (image->kind == IMAGE_PTX)
        snprintf(word, sizeof word, PTX_PREFIX "%s",
                 target_name(&image->target).chars + strlen("sm_"));
    if (image->kind == IMAGE_TILEIR || (image->kind == IMAGE_PTX && image->target.number))
        add_word(&lists->lists[field], span_of_string(word));
    if (image->kind == IMAGE_CUBIN || image->kind == IMAGE_CODE_OBJECT ||
        image->kind == IMAGE_SPIRV)
        prune_lists_add_gpu(lists, field, &image->target);
}

void prune_lists_write(const struct prune_lists *lists, struct blob *out) {
    blob_append(out, span_of_string(PRUNE_RECORD_MAGIC));
    for (enum prune_field field = 0; field < PRUNE_FIELD_COUNT; field++) {
        out->failed |= lists->lists[field].failed;
        if (!lists->lists[field].size)
            continue;
        blob_append(out, span_of_string(";"));
        blob_append(out, span_of_string(keys[field]));
        blob_append(out, span_of_string(" "));
        blob_append(out, blob_span(&lists->lists[field]));
    }
    blob_append_zeros(out, 1);
    blob_pad(out, 8);
}

void prune_lists_free(struct prune_lists *lists) {
    for (enum prune_field field = 0; field < PRUNE_FIELD_COUNT; field++)
        blob_free(&lists->lists[field]);
}
