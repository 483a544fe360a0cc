/* Finds what makes the driver refuse an image on any GPU, though it is not damaged. */
#ifndef FATBIN_INSPECT_CHECK_FLAWS_H
#define FATBIN_INSPECT_CHECK_FLAWS_H

#include "fatbin/format/image.h"

enum flaw {
    FLAW_NONE,
    FLAW_HEADER,  /* of PTX */
    FLAW_UNLINKED /* it needs a device link */
};

/* Takes a decompressed image that is not damaged, and describes any flaw in `why`. */
enum flaw flaw_of(const struct image *plain, struct text *why);

#endif
