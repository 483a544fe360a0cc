/* One image: a piece of code for one target. Also tells inputs apart by their content. */
#ifndef FATBIN_IMAGE_H
#define FATBIN_IMAGE_H

#include "fatbin/span.h"
#include "fatbin/text.h"

enum file_format {
    FORMAT_UNKNOWN,
    FORMAT_FATBIN,
    FORMAT_CUBIN,
    FORMAT_PTX,
    FORMAT_AMD,     /* a code object or an offload bundle */
    FORMAT_HOST_ELF /* any other ELF file */
};

enum image_kind {
    IMAGE_UNKNOWN,
    IMAGE_CUBIN,
    IMAGE_PTX,
    IMAGE_LTOIR
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD
};

/* sm_90a is {90, 'a'}. */
struct sm_target {
    uint32_t number;
    char suffix; /* 'a', 'f' or 0 */
};

struct image {
    enum image_kind kind;
    struct sm_target target;
    uint16_t version_major, version_minor; /* of the PTX language, or of the cubin's ELF ABI */
    enum compression compression;
    bool opaque;         /* obfuscated, so only the driver can read it */
    struct span payload; /* as stored */
    uint64_t size;       /* once decompressed */
    struct span entry;   /* the whole container entry; empty for a loose image */
    size_t header_size;  /* of that entry */
};

enum file_format format_of(struct span bytes);

/* Says what `bytes` is, for a caller that cannot use it. Returns false. */
bool refuse_format(struct span bytes, struct text *why);

/* "cubin sm_90a" */
void image_name(const struct image *image, struct text *out);

/* Checks that the payload is whole, as far as can be seen without decompressing it. */
bool image_check(const struct image *image, struct text *why);

#endif
