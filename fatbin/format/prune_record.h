/* Reads and writes a prune record, the text that `fatrt prune` leaves in place of the images that
 * it drops. docs/prune.md has the syntax, and says where a record lies. */
#ifndef FATBIN_FORMAT_PRUNE_RECORD_H
#define FATBIN_FORMAT_PRUNE_RECORD_H

#include "fatbin/format/image.h"
#include "util/blob.h"

#define PRUNE_RECORD_MAGIC "fatrt-prune 1"

enum {
    MAX_PRUNE_RECORD_SIZE = 16 << 10
};

/* Each is a list of words. */
enum prune_field {
    PRUNED_FOR,      /* the GPUs */
    PRUNED_DROPPED,  /* the images that this container has lost */
    PRUNED_INTENDED, /* the GPUs for which it never had an image, on purpose */
    /* The rest are about the whole file, and one of its records has them. */
    PRUNED_EMPTIED, /* the images of the containers that have none left */
    PRUNED_LACKING, /* the GPUs that lacked some of the dropped kernels, on purpose */
    PRUNED_MISSING, /* the same, with no evidence of a purpose */
    PRUNE_FIELD_COUNT
};

/* The record that `bytes` start with, without its NUL; or an empty span. */
struct span prune_record_at(struct span bytes);

/* Empty if the record lacks that field. */
struct span prune_record_list(struct span record, enum prune_field field);

/* Takes the next word of a list, as an image or a GPU that has only a kind and a target. */
bool prune_list_next(struct span *list, struct image *image);
bool prune_list_has(struct span list, const struct target *gpu);

/* A record that is being made. Starts zeroed. */
struct prune_lists {
    struct blob lists[PRUNE_FIELD_COUNT];
};

/* These add what the list lacks. An image that no GPU loads is left out. */
void prune_lists_add(struct prune_lists *lists, enum prune_field field, struct span words);
void prune_lists_add_gpu(struct prune_lists *lists, enum prune_field field,
                         const struct target *gpu);
void prune_lists_add_image(struct prune_lists *lists, enum prune_field field,
                           const struct image *image);

/* Appends the record, with NULs up to a multiple of 8 bytes. */
void prune_lists_write(const struct prune_lists *lists, struct blob *out);
void prune_lists_free(struct prune_lists *lists);

#endif
