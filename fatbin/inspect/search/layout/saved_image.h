/* Reads the container images that a tar or a directory holds, in docker's layout or in OCI's. */
#ifndef FATBIN_INSPECT_SEARCH_LAYOUT_SAVED_IMAGE_H
#define FATBIN_INSPECT_SEARCH_LAYOUT_SAVED_IMAGE_H

#include "fatbin/inspect/search/unpack/package.h"

/* The directory of OCI's layout. What no manifest names there belongs to no image. */
#define IMAGE_BLOBS "blobs"

struct layout {
    /* Opens a file of the layout, which is then not read as an ordinary one. The caller closes the
     * extent's descriptor. Returns an errno value. */
    int (*open)(struct layout *self, const char *name, struct extent *extent);
    struct budget *budget;
    bool is_directory; /* then it is announced as a package, and each layer adds to the budget */
};

/* Whether a file of this name may show that its directory is a layout. */
bool saved_image_is_marked_by(const char *name);

/* False, with no error, if it is not the layout of any image. */
bool saved_image_read(const struct item *item, struct layout *layout);

#endif
