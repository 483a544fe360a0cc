/* The warm list as one process uses it: which kernels to load, and what came of each. */
#ifndef TOOLS_WARM_PLAN_H
#define TOOLS_WARM_PLAN_H

#include "tools/warm/list/warm_list.h"

#include <stdatomic.h>

/* The entries of one image. Never freed. */
struct listed_image {
    const struct warm_entry *entries;
    size_t count;
    atomic_bool is_found;     /* in this process */
    atomic_bool has_its_file; /* a file of the name that it was recorded in is loaded */
};

/* Reads the list, the first time. False if there is none to read or to record. */
bool plan_open(void);

/* Null past the last. */
struct listed_image *plan_image_at(size_t index);
/* Whether an image of that size is listed, so that it is worth hashing. */
bool plan_has_size(uint64_t size);
struct listed_image *plan_find(struct image_identity identity);

/* The entry for the kernel, or null. `image` may be null. */
const struct warm_entry *plan_find_kernel(const struct listed_image *image, const char *kernel);

/* For an attempt to load an entry's kernel. */
void plan_note_load(const struct warm_entry *entry, bool has_loaded);

bool plan_records(void);
/* Adds the entry to the list's file, if this process records. */
void plan_record(const struct warm_entry *entry);

struct plan_totals {
    size_t kernels, images; /* that were loaded */
    size_t stale, absent; /* entries that no longer match, and those of files that are not loaded */
    size_t recorded;
};

struct plan_totals plan_totals(void);

#endif
