/* Merges the symbols of a module's images, and warns where they disagree. */
#ifndef TOOLS_CLI_AGREEMENT_H
#define TOOLS_CLI_AGREEMENT_H

#include "fatbin/inspect/symbols.h"

struct image_record {
    const char *path;
    bool host;
    struct image image; /* unless it is the host's; its bytes may have moved */
    struct symbols symbols;
};

/* A kernel whose parameters differ between images gets none in `merged`, so that the runtime asks
 * the backend about the image that it chose. */
bool agreement_merge(const struct image_record *records, size_t count, struct symbols *merged);

#endif
