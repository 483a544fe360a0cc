/* Sets aside the members of a tar that may be parts of a container image. Only the manifest, which
 * usually comes last, says whether they are, and in which order the layers go. */
#ifndef FATBIN_INSPECT_SEARCH_LAYOUT_PARTS_H
#define FATBIN_INSPECT_SEARCH_LAYOUT_PARTS_H

#include "fatbin/inspect/search/path_map.h"
#include "fatbin/inspect/search/unpack/members.h"
#include "fatbin/inspect/search/unpack/package.h"
#include "fatbin/inspect/search/unpack/scratch_stream.h"

/* Starts zeroed. */
struct parts {
    struct path_map by_path;
    struct part *first, *last;
    struct scratch scratch; /* has their data, if the tar cannot seek */
};

/* False if the member is to be read now. */
bool parts_set_aside(struct parts *parts, const struct item *tar, struct member *member);

/* Reads the images, and then the parts that belong to none as ordinary members. */
void parts_read(struct parts *parts, const struct item *tar, struct budget *budget);
void parts_free(struct parts *parts);

#endif
