/* Reads ROCm's kpack archives, which hold the code objects of libraries apart from them. */
#ifndef FATBIN_FORMAT_AMD_KPACK_H
#define FATBIN_FORMAT_AMD_KPACK_H

#include "fatbin/format/image.h"
#include "util/blob.h"

/* The section of a library that names its archives, as a MessagePack map. */
#define KPACK_REFERENCE_SECTION ".rocm_kpack_ref"

struct kpack_reader {
    struct span bytes;
    enum compression compression;
    struct blob payloads; /* of struct span, by ordinal; one is emptied when it is taken */
    struct cursor toc;
    uint64_t keys_left, targets_left;
    struct span key; /* of the latest image: a library's name, '#' and the index of a bundle */
    bool failed;
};

bool kpack_recognize(struct span bytes);

/* Call kpack_close whether or not it succeeds. If memory ran out, `payloads` has failed. */
bool kpack_open(struct span bytes, struct kpack_reader *reader, struct text *why);
void kpack_close(struct kpack_reader *reader);

/* The images of one key come together. Returns false at the end. On malformed data it also sets
 * `failed` and adds to `why`. */
bool kpack_next(struct kpack_reader *reader, struct image *image, struct text *why);

#endif
