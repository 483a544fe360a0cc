/* A tally: a table of counts and sizes, keyed by name. */
#include "tools/cli/common/tally.h"

#include "tools/cli/common/command.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct sum *)left)->name, ((const struct sum *)right)->name);
}

struct sum *tally_find(struct tally *tally, const char *name) {
    struct sum *const *found = tfind(&(struct sum){.name = name}, &tally->tree, compare_names);
    if (found || tally->rows.failed)
        return found ? *found : NULL;
    size_t size = strlen(name) + 1;
    struct sum *sum = calloc(1, sizeof *sum + size);
    if (sum) {
        sum->name = memcpy(sum + 1, name, size);
        found = tsearch(sum, &tally->tree, compare_names);
    }
    struct sum **row = found ? blob_add_item(&tally->rows, sizeof(struct sum *)) : NULL;
    if (row)
        return *row = sum;
    if (!found)
        free(sum);
    tally->rows.failed = !print_error("out of memory");
    return NULL;
}

bool tally_add_image(struct tally *tally, const fatrt_image *image, size_t index) {
    char name[96];
    snprintf(name, sizeof name, "%s %s", fatrt_image_kind_name(image->kind), image->arch);
    struct sum *sum = tally_find(tally, name);
    if (!sum)
        return false;
    sum->first = sum->count++ ? sum->first : index;
    sum->size += image->size;
    sum->stored_size += image->stored_size;
    return true;
}

static uint64_t weight(const struct sum *sum, enum tally_order order) {
    return order == BY_COUNT  ? sum->count
           : order == BY_NAME ? 0
           : sum->stored_size ? sum->stored_size
                              : sum->size;
}

static int compare_rows(const void *left_row, const void *right_row, void *order) {
    const struct sum *left = *(struct sum *const *)left_row;
    const struct sum *right = *(struct sum *const *)right_row;
    uint64_t first = weight(left, *(enum tally_order *)order);
    uint64_t second = weight(right, *(enum tally_order *)order);
    return first != second ? (first < second) - (first > second)
                           : strverscmp(left->name, right->name);
}

void tally_sort(struct tally *tally, enum tally_order order) {
    if (tally->rows.size)
        qsort_r(tally->rows.data, tally_count(tally), sizeof(struct sum *), compare_rows, &order);
}

void tally_free(struct tally *tally) {
    tdestroy(tally->tree, free);
    blob_free(&tally->rows);
    tally->tree = NULL;
}
