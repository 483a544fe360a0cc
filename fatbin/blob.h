/* A growing run of bytes. */
#ifndef FATBIN_BLOB_H
#define FATBIN_BLOB_H

#include "fatbin/span.h"

/* Starts zeroed. A failed allocation sets `failed` and makes later writes do nothing. */
struct blob {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

/* Appends `size` uninitialized bytes and returns them; null on failure. */
uint8_t *blob_extend(struct blob *blob, size_t size);
void blob_append(struct blob *blob, struct span bytes);
void blob_append_zeros(struct blob *blob, size_t count);
/* Appends the string with its NUL, and returns where it starts. */
size_t blob_append_string(struct blob *blob, const char *string);
/* Little-endian integers of `width` bytes. */
void blob_append_uint(struct blob *blob, uint64_t value, size_t width);
void blob_patch_uint(struct blob *blob, size_t offset, uint64_t value, size_t width);
void blob_pad(struct blob *blob, size_t multiple);
/* Appends a whole file or pipe. Returns an errno value: EFBIG if it holds over `limit` bytes. */
int blob_read_file(struct blob *blob, const char *path, uint64_t limit);
void blob_free(struct blob *blob);

static inline struct span blob_span(const struct blob *blob) {
    return (struct span){blob->data, blob->size};
}

#endif
