/* Gathers images into one NVIDIA container and one bundle, for `pack` and `embed`. */
#ifndef FATBIN_INSPECT_PACK_H
#define FATBIN_INSPECT_PACK_H

#include "fatbin/bundle.h"
#include "fatbin/inspect/file.h"

/* Is shown each AMD image as it is added. False ends the gathering. */
struct pack_observer {
    bool (*see)(struct pack_observer *self, const struct image *image, struct text *why);
};

/* Adds the images of a code object or of bundles, decompressed, but no host entry. `observer` may
 * be null. */
bool pack_amd_file(const fatrt_file *file, struct bundle_writer *bundle,
                   struct pack_observer *observer, struct text *why);

#endif
