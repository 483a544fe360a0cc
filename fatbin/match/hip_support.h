/* Which forms of AMD code each version of HIP can load. */
#ifndef FATBIN_MATCH_HIP_SUPPORT_H
#define FATBIN_MATCH_HIP_SUPPORT_H

#include "fatbin/format/image.h"

/* As hipRuntimeGetVersion gives it. */
#define HIP_RELEASE(major, minor) ((major) * 10000000U + (minor) * 100000U)
/* For a HIP older than 6.2 that has crashed before it could give its version. */
#define HIP_UNKNOWN_OLD_RELEASE 0U

/* Appends a name such as "HIP 6.3". */
void hip_release_name(uint32_t version, struct text *out);

/* Returns true if that version of HIP cannot load the image, although it suits the GPU or is a
 * compressed bundle. It then appends a clause to `cause`, and a sentence to `remedy`. */
bool hip_cannot_load(uint32_t version, const struct image *image, struct text *cause,
                     struct text *remedy);

#endif
