/* Decides which files of an image's layers a container has. Layers are read from the top down. */
#ifndef FATBIN_INSPECT_SEARCH_LAYOUT_LAYERS_H
#define FATBIN_INSPECT_SEARCH_LAYOUT_LAYERS_H

#include "fatbin/inspect/search/path_map.h"
#include "fatbin/inspect/search/unpack/members.h"

/* Starts zeroed. */
struct layers {
    struct path_map changes;
    unsigned number; /* of the layer that is being read; the top one is 1 */
    bool has_orphans, is_second_pass, is_out_of_memory;
};

void layers_begin(struct layers *layers);

/* Notes what a member of the current layer changes in those below it. Returns the name by which a
 * container has its data, or null. */
const char *layers_add(struct layers *layers, const struct member *member);

/* Whether the layer must be read again, for files that only a later hard link keeps. */
bool layers_begin_second_pass(struct layers *layers);

#endif
