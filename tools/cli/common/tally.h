/* A tally: a table of counts and sizes, keyed by name. */
#ifndef TOOLS_CLI_INSPECT_TALLY_H
#define TOOLS_CLI_INSPECT_TALLY_H

#include "util/blob.h"

#include <fatrt/inspect.h>

struct sum {
    const char *name;
    uint64_t count, size, stored_size;
    size_t first; /* the caller's index of the first thing that was added */
    uint64_t file_size;
};

/* Starts zeroed. */
struct tally {
    void *tree;
    struct blob rows; /* of struct sum *, in the order of their first use */
};

/* Finds or adds the row. If memory ran out, it returns null and prints an error once. */
struct sum *tally_find(struct tally *tally, const char *name);

/* Counts the image under its kind and target, such as "cubin sm_90". */
bool tally_add_image(struct tally *tally, const fatrt_image *image, size_t index);

static inline size_t tally_count(const struct tally *tally) {
    return tally->rows.size / sizeof(struct sum *);
}

static inline const struct sum *tally_row(const struct tally *tally, size_t index) {
    struct sum *const *row = blob_item(&tally->rows, index, sizeof(struct sum *));
    return row ? *row : NULL;
}

enum tally_order {
    BY_NAME, /* with sm_90 before sm_100 */
    BY_COUNT,
    BY_SIZE
};

void tally_sort(struct tally *tally, enum tally_order order);
void tally_free(struct tally *tally);

#endif
