/* Reads and writes NVIDIA's fatbin container. */
#ifndef FATBIN_FORMAT_NVIDIA_CONTAINER_H
#define FATBIN_FORMAT_NVIDIA_CONTAINER_H

#include "fatbin/format/image.h"
#include "util/blob.h"

#define CONTAINER_MAGIC 0xba55ed50U

enum {
    CONTAINER_HEADER_SIZE = 16,
    FIRST_CUDA_WITH_CONCATENATION = 13040
};

/* Reads the images of one or more consecutive containers, which may have zeros between and after
 * them. */
struct container_reader {
    struct span bytes;
    uint64_t at, container_end; /* `at` stays at a concatenated entry until its last image */
    struct {
        uint32_t count;
        uint64_t headers_size, data_size;
    } read_of_entry; /* what the images so far have taken of that entry */
    bool failed;
};

static inline struct container_reader container_read(struct span bytes) {
    return (struct container_reader){.bytes = bytes};
}

/* Reads the header at `at`; container_next calls this as needed. If the container is merely
 * truncated, this fails but leaves the reader ready for the part that is there. */
bool container_open(struct container_reader *reader, struct text *why);

/* Returns false at the end. On malformed data it also sets `failed` and adds to `why`. */
bool container_next(struct container_reader *reader, struct image *image, struct text *why);

/* Starts a container, whose entries will take `size` bytes. */
void container_add_header(struct blob *out, uint64_t size);

/* Appends the header of an entry that is not concatenated, with `record` in place of any prune
 * record that it has. The entry's payload must follow. */
void container_add_entry_header(struct blob *out, const struct image *image, struct span record);

/* Checks the contents of a fatbin, cubin or PTX file, and adds its images to the container in
 * `out`, which may be empty. After a failure `out` can only be freed. */
bool container_add_file(struct blob *out, struct span bytes, struct text *why);

/* Adds the entry `original` with the payload of `stored`, which is the same code in another
 * compression. A concatenated image gets an entry of its own. */
void container_add_recompressed(struct blob *out, const struct image *original,
                                const struct image *stored);

/* Appends an entry of another container, as it is. A concatenated one is appended with its first
 * image. */
void container_add_entry(struct blob *out, const struct image *image);

#endif
