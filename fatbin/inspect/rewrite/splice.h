/* A splice describes a new file as a list of pieces, most of which are ranges of the old one. So a
 * rewritten file is never in memory. */
#ifndef FATBIN_INSPECT_REWRITE_SPLICE_H
#define FATBIN_INSPECT_REWRITE_SPLICE_H

#include "fatbin/inspect/mapped_file.h"
#include "fatbin/inspect/scratch.h"

enum piece_source {
    FROM_ZEROS,
    FROM_INPUT,
    FROM_SCRATCH,
    FROM_MEMORY /* the splice's own `bytes` */
};

/* Starts zeroed. */
struct splice {
    struct blob pieces, bytes;
    uint64_t size;
};

void splice_add(struct splice *splice, enum piece_source source, uint64_t offset, uint64_t size);
/* Copies them, and returns where the copy is in the splice's `bytes`, for a later change. */
size_t splice_add_bytes(struct splice *splice, struct span bytes);
void splice_add_range(struct splice *splice, const struct splice *other, uint64_t offset,
                      uint64_t size);

static inline void splice_add_all(struct splice *splice, const struct splice *other) {
    splice_add_range(splice, other, 0, other->size);
}

/* Adds zeros until it has that size, if it is shorter. */
static inline void splice_fill_to(struct splice *splice, uint64_t size) {
    splice_add(splice, FROM_ZEROS, 0, size > splice->size ? size - splice->size : 0);
}

static inline bool splice_has_failed(const struct splice *splice) {
    return splice->pieces.failed || splice->bytes.failed;
}

/* Writes it from the start of an empty file. False, with errno set, on failure. */
bool splice_write(const struct splice *splice, struct mapped_file *input,
                  const struct scratch *scratch, int file);
void splice_free(struct splice *splice);

#endif
