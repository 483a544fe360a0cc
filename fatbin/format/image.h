/* Describes an image, which is the code for one target, and detects a file's format from its
 * content. */
#ifndef FATBIN_FORMAT_IMAGE_H
#define FATBIN_FORMAT_IMAGE_H

#include "fatbin/format/target.h"
#include "util/text.h"

#define BITCODE_MAGIC "BC\xc0\xde"
#define KPACK_MAGIC "KPAK"
#define OFFLOAD_MAGIC "\x10\xff\x10\xad"
#define THIN_MAGIC "!<thin>\n" /* of a static library that only names its members */

enum file_format {
    FORMAT_UNKNOWN,
    FORMAT_FATBIN,
    FORMAT_CUBIN,
    FORMAT_PTX,
    FORMAT_CODE_OBJECT,
    FORMAT_BUNDLE,  /* plain or compressed */
    FORMAT_HOST_ELF /* any other ELF file */
};

enum image_kind {
    IMAGE_UNKNOWN,
    IMAGE_CUBIN,
    IMAGE_PTX,
    IMAGE_LTOIR,
    IMAGE_CODE_OBJECT, /* AMD's */
    IMAGE_BITCODE,
    IMAGE_HOST,             /* the host's entry of a bundle, which is usually empty */
    IMAGE_SPIRV,            /* HIP compiles it at load, if its target is SPIRV_AMD_TARGET */
    IMAGE_TILEIR,           /* its version is that of the CUDA release that can compile it */
    IMAGE_COMPRESSED_BUNDLE /* a compressed bundle, with more images inside */
};

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD
};

/* Where a concatenated image lies in the data that its entry's payload decompresses to. */
struct image_part {
    uint32_t index; /* among the entry's images */
    uint64_t offset, whole_size;
    struct span header; /* its own, inside the entry's */
};

struct image {
    enum image_kind kind;
    struct target target;
    uint16_t version_major, version_minor; /* of the PTX language, or of the binary format */
    enum compression compression;
    bool opaque;            /* obfuscated, so only the driver can read it */
    bool is_concatenated;   /* it shares a container entry with others, as nvcc --concat has it */
    struct image_part part; /* if so */
    struct span payload;    /* as stored; concatenated images have the same one */
    uint64_t size;          /* once decompressed */
    struct span entry;      /* the whole container entry; empty for a standalone image */
    size_t header_size;     /* of that entry */
    struct span source, options; /* the file name and compiler options in its header */
    struct span record;          /* the prune record in its header, or in a host entry */
    struct span id;              /* its ID in a bundle */
};

enum file_format format_of(struct span bytes);

static inline bool is_amd_format(enum file_format format) {
    return format == FORMAT_CODE_OBJECT || format == FORMAT_BUNDLE;
}

/* Whether the vendor's library compiles the image for the GPU when it loads it. */
static inline bool image_is_compiled_at_load(const struct image *image) {
    return image->kind == IMAGE_PTX || image->kind == IMAGE_SPIRV || image->kind == IMAGE_TILEIR;
}

/* How many bytes its payload decompresses to. */
static inline uint64_t image_decompressed_size(const struct image *image) {
    return image->is_concatenated ? image->part.whole_size : image->size;
}

/* The kind of a standalone image, from its content. */
enum image_kind image_kind_of(struct span bytes);

/* For a kind of file that users pass by mistake, says what it is and what to do. Otherwise null. */
const char *format_advice(struct span bytes);

/* Explains in `why` that `bytes` is not a usable format. Returns false. */
bool refuse_format(struct span bytes, struct text *why);

/* Appends a name such as "cubin sm_90a". */
void image_name(const struct image *image, struct text *out);

/* Checks that the payload is complete, as far as can be seen without decompressing it. One that
 * concatenated images share is checked with the first of them. */
bool image_check(const struct image *image, struct text *why);

#endif
