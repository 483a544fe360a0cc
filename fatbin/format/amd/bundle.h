/* Reads and writes clang's offload bundles, which hold AMD code objects. */
#ifndef FATBIN_FORMAT_AMD_BUNDLE_H
#define FATBIN_FORMAT_AMD_BUNDLE_H

#include "fatbin/format/image.h"
#include "util/blob.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_BUNDLE_MAGIC "CCOB"

enum {
    BUNDLE_HEADER_SIZE = 32,
    BUNDLE_ROW_SIZE = 24,   /* without its ID */
    BUNDLE_ALIGNMENT = 4096 /* of each payload, as clang has it */
};

/* Reads one or more consecutive bundles, which may have zeros between and after them. A compressed
 * bundle is returned as one image of the kind IMAGE_COMPRESSED_BUNDLE. Version 1 of that format
 * does not state its size, so such an image takes the rest of the bytes. */
struct bundle_reader {
    struct span bytes;
    uint64_t start, end; /* of the current bundle, as far as it has been read */
    uint64_t at, entries_left;
    bool failed;
};

static inline struct bundle_reader bundle_read(struct span bytes) {
    return (struct bundle_reader){.bytes = bytes};
}

/* Returns false at the end. On malformed data it also sets `failed` and adds to `why`. */
bool bundle_next(struct bundle_reader *reader, struct image *image, struct text *why);

static inline bool bundle_is_unbounded(const struct image *image) {
    return image->kind == IMAGE_COMPRESSED_BUNDLE && image->version_major == 1;
}

enum {
    VERSION_2_HEADER_SIZE = 24
};

/* Every HIP that decompresses can read version 2. `total_size` includes the header. */
void bundle_append_version_2_header(enum compression compression, uint64_t total_size,
                                    uint64_t plain_size, uint64_t hash, struct blob *out);

/* Appends the compressed bundle with a header of version 2, which more versions of HIP can read
 * than version 3. Returns false if it has another version, or is too large for that header. */
bool bundle_append_as_version_2(const struct image *bundle, struct blob *out);

struct bundle_row {
    uint64_t offset, size;
    struct span id;
};

struct bundle_row bundle_take_row(struct cursor *table);

/* The image that has this ID, such as "hipv4-amdgcn-amd-amdhsa--gfx90a". */
struct image bundle_entry(struct span id, struct span payload);

/* Starts zeroed. */
struct bundle_writer {
    struct blob table, payloads, record;
    uint64_t count;
};

/* Starts the bundle with a host entry that holds a prune record or nothing. With an empty ID, or
 * without this call, the entry is for this machine. */
void bundle_add_host(struct bundle_writer *writer, struct span id, struct span record);

/* Copies an entry of a bundle, or a standalone code object. */
void bundle_add(struct bundle_writer *writer, const struct image *image);

/* Writes the bundle into an empty blob, if it has an image. */
void bundle_write(const struct bundle_writer *writer, struct blob *out);
void bundle_writer_free(struct bundle_writer *writer);

#endif
