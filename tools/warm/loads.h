/* Records the CUDA libraries and modules that exist: those that were loaded ahead, and the
 * program's. */
#ifndef TOOLS_WARM_LOADS_H
#define TOOLS_WARM_LOADS_H

#include "tools/warm/plan.h"
#include "util/list.h"

#include <limits.h>

struct load {
    struct list link;
    void *handle;        /* a library or a module */
    const void *library; /* that a module belongs to, or null */
    bool is_library;
    uint64_t context;  /* the id of a module's */
    const void *image; /* null unless it is in a loaded file */
    const struct listed_image *listed;
    struct image_identity identity;
    uint64_t offset;
    char file[NAME_MAX + 1];
    bool may_change;   /* its image is writable */
    bool is_generated; /* it may be another on each run, and is not recorded */
    bool is_program_s; /* otherwise it waits for the program to ask for it */
    bool is_in_time;   /* its listed kernels were loaded before the program needed them */
};

/* Fills in where the image is, and its identity if that may be needed. It must be one that the
 * driver has read. */
void load_describe(struct load *load, enum load_kind kind, struct span image);

/* These take the state lock. */

/* For one that the program has made. */
void loads_add(const struct load *load);
/* For one of ours. False if there is one of that image already. */
bool loads_add_ahead(const struct load *load);
/* These copy a record: by its handle, or as an image's load in that context. */
bool loads_find(const void *handle, struct load *found);
bool loads_find_image(const void *image, enum load_kind kind, uint64_t context, struct load *found);

/* Gives the program one that was loaded ahead, once; null if there is none. */
void *loads_claim(const void *image, enum load_kind kind, uint64_t context);

void loads_remove(const void *handle);
/* Removes a load of that image which the program has not asked for, and forgets the image of the
 * rest. */
bool loads_take_unclaimed(const void *image, struct load *taken);

/* Appends a copy of each library that has listed kernels. */
void loads_list_libraries(struct blob *libraries);

#endif
