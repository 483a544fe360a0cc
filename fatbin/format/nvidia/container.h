/* NVIDIA's fatbin container: reading its entries, and writing one. */
#ifndef FATBIN_FORMAT_NVIDIA_CONTAINER_H
#define FATBIN_FORMAT_NVIDIA_CONTAINER_H

#include "fatbin/format/image.h"
#include "util/blob.h"

#define CONTAINER_MAGIC 0xba55ed50U

enum {
    CONTAINER_HEADER_SIZE = 16
};

/* Walks the images of one or more containers that lie back to back, with or without zeros between
 * and after them. */
struct container_reader {
    struct span bytes;
    uint64_t at, container_end;
    bool failed;
};

static inline struct container_reader container_read(struct span bytes) {
    return (struct container_reader){.bytes = bytes};
}

/* Reads the header at `at`, which container_next does by itself. If the container is only cut
 * short, this fails but leaves the reader set to read what is there. */
bool container_open(struct container_reader *reader, struct text *why);

/* False at the end, and on bad framing, which sets `failed` and adds to `why`. */
bool container_next(struct container_reader *reader, struct image *image, struct text *why);

/* Checks a fatbin, a cubin or PTX as it was saved, and adds all its images to the one container
 * that `out` holds, or starts that container. After a failure `out` is only good for freeing. */
bool container_add_file(struct blob *out, struct span bytes, struct text *why);

/* Adds the entry `original` with the payload of `stored`, which is the same code in another
 * compression. */
void container_add_restored(struct blob *out, const struct image *original,
                            const struct image *stored);

#endif
