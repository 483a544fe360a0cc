/* Tells from a file's first bytes and its name how a search must read it. */
#ifndef FATBIN_INSPECT_SEARCH_CONTENT_H
#define FATBIN_INSPECT_SEARCH_CONTENT_H

#include "util/span.h"

enum {
    START_SIZE = 64 << 10,
    TAR_BLOCK = 512
};

enum content_kind {
    CONTENT_OTHER,      /* it cannot hold GPU code */
    CONTENT_UNREADABLE, /* it may hold some, or should have */
    CONTENT_CODE,       /* for fatrt_file_open */
    CONTENT_COMPRESSED,
    CONTENT_ZIP,
    CONTENT_TAR,
    CONTENT_CPIO,
    CONTENT_DEB,
    CONTENT_RPM
};

struct content {
    enum content_kind kind;
    int filter;      /* libarchive's code for the compression */
    const char *why; /* it is unreadable */
};

/* `start` is the first START_SIZE bytes. With `is_decompressed` it is no longer what a suffix such
 * as ".gz" says. */
struct content content_of(struct span start, const char *name, bool is_decompressed);

static inline bool content_is_packed(struct content content) {
    return content.kind >= CONTENT_COMPRESSED;
}

#endif
