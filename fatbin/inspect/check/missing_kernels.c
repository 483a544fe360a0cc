/* Compares the kernels of the images of one container. */
#include "fatbin/inspect/check/check_state.h"

#include <stdlib.h>

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

size_t check_read_kernels(fatrt_check *check, fatrt_reader *reader, size_t image) {
    size_t count = 0;
    check->out_of_memory |=
        fatrt_reader_symbols(reader, image, &count) == FATRT_ERROR_OUT_OF_MEMORY;
    while (count && fatrt_reader_symbol(reader, count - 1)->kind != FATRT_SYMBOL_KERNEL)
        count--;
    return count;
}

static int compare_with_symbol(const void *name, const void *symbol) {
    return strcmp(name, ((const fatrt_symbol *)symbol)->name);
}

/* A reader's kernels are a sorted array. */
static void add_kernels_of_other(fatrt_check *check, const fatrt_reader *chosen,
                                 size_t chosen_count, const fatrt_reader *other, size_t other_count,
                                 struct blob *names) {
    for (size_t i = 0; i < other_count; i++) {
        const char *name = fatrt_reader_symbol(other, i)->name;
        if (!chosen_count || !bsearch(name, fatrt_reader_symbol(chosen, 0), chosen_count,
                                      sizeof(fatrt_symbol), compare_with_symbol))
            blob_append(names, SPAN_OF(&(const char *){check_keep_string(check, name)}));
    }
}

void missing_kernels_find(const struct check_state *state, fatrt_verdict *verdict) {
    const fatrt_container *container = fatrt_file_container(state->file, verdict->container);
    const struct image_digest *own = digest_of(state, verdict->image);
    fatrt_reader *chosen = NULL;
    fatrt_reader *other = NULL;
    struct blob list = {0};
    size_t own_count = 0;
    for (size_t i = container->first_image; own && i < end_of_images(container); i++) {
        if (!digest_of(state, i) || digest_of(state, i)->kernel_hash == own->kernel_hash)
            continue;
        if (!chosen) {
            fatrt_reader_open(state->file, &chosen);
            fatrt_reader_open(state->file, &other);
            own_count = check_read_kernels(state->check, chosen, verdict->image);
        }
        add_kernels_of_other(state->check, chosen, own_count, other,
                             check_read_kernels(state->check, other, i), &list);
    }
    fatrt_reader_close(chosen);
    fatrt_reader_close(other);
    const char **names = (const char **)blob_item(&list, 0, sizeof *names);
    size_t count = list.size / sizeof *names;
    if (count)
        qsort((void *)names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) /* equal names share one pointer */
        if (i == 0 || names[i] != names[i - 1])
            names[verdict->missing_count++] = names[i];
    verdict->missing = names;
    state->check->out_of_memory |= list.failed;
}
