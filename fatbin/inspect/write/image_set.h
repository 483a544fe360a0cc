/* Gathers images into one NVIDIA container and one bundle, for `pack` and `embed`. */
#ifndef FATBIN_INSPECT_WRITE_IMAGE_SET_H
#define FATBIN_INSPECT_WRITE_IMAGE_SET_H

#include "fatbin/format/amd/bundle.h"
#include "fatbin/inspect/mapped_file.h"
#include "fatbin/inspect/write/agreement.h"

/* Starts zeroed. */
struct image_set {
    struct blob container;
    struct bundle_writer bundle; /* of decompressed images */
    struct agreement agreement;
    size_t host_entries_left_out; /* the bundles' host entries that held code */
};

/* Adds the images of a fatbin, a cubin, PTX, a code object or bundles, if they agree with those
 * already there. `path` may be null. After a failure the set can only be freed. */
bool image_set_add(struct image_set *set, const char *path, struct mapped_file *input,
                   struct text *why);

void image_set_free(struct image_set *set);

#endif
