/* One image: a piece of code for one target. Also tells inputs apart by their content. */
#ifndef FATBIN_FORMAT_IMAGE_H
#define FATBIN_FORMAT_IMAGE_H

#include "fatbin/format/target.h"
#include "util/text.h"

enum file_format {
    FORMAT_UNKNOWN,
    FORMAT_FATBIN,
    FORMAT_CUBIN,
    FORMAT_PTX,
    FORMAT_CODE_OBJECT,
    FORMAT_BUNDLE,  /* plain or compressed */
    FORMAT_HOST_ELF /* any other ELF file */
};

/* The first word of the record in which a compiler points to its image. */
enum {
    CUDA_WRAPPER_MAGIC = 0x466243b1,
    HIP_WRAPPER_MAGIC = 0x48495046
};

enum image_kind {
    IMAGE_UNKNOWN,
    IMAGE_CUBIN,
    IMAGE_PTX,
    IMAGE_LTOIR,
    IMAGE_CODE_OBJECT, /* AMD's */
    IMAGE_BITCODE,
    IMAGE_HOST,         /* the host's entry of a bundle, which is usually empty */
    IMAGE_PACKED_BUNDLE /* a compressed bundle, with more images inside */
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD
};

struct image {
    enum image_kind kind;
    struct target target;
    uint16_t version_major, version_minor; /* of the PTX language, or of the binary format */
    enum compression compression;
    bool opaque;                 /* obfuscated, so only the driver can read it */
    struct span payload;         /* as stored */
    uint64_t size;               /* once decompressed */
    struct span entry;           /* the whole container entry; empty for a loose image */
    size_t header_size;          /* of that entry */
    struct span source, options; /* that its header records */
    struct span id;              /* in a bundle */
};

enum file_format format_of(struct span bytes);

static inline bool is_amd_format(enum file_format format) {
    return format == FORMAT_CODE_OBJECT || format == FORMAT_BUNDLE;
}

/* The kind of a loose image, by its content. */
enum image_kind image_kind_of(struct span bytes);

/* For a kind of file that people give by mistake, what it is and what to do. Else null. */
const char *format_advice(struct span bytes);

/* Says what `bytes` is, for a caller that cannot use it. Returns false. */
bool refuse_format(struct span bytes, struct text *why);

/* "cubin sm_90a" */
void image_name(const struct image *image, struct text *out);

/* Checks that the payload is whole, as far as can be seen without decompressing it. */
bool image_check(const struct image *image, struct text *why);

#endif
