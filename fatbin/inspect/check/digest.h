/* A digest is the summary of an image that a check needs. It is cached in the file, so that checks
 * for several GPUs decompress each image once. */
#ifndef FATBIN_INSPECT_CHECK_DIGEST_H
#define FATBIN_INSPECT_CHECK_DIGEST_H

#include "fatbin/inspect/check/flaws.h"
#include "fatbin/inspect/file.h"

struct image_digest {
    uint64_t kernel_hash;   /* of the kernels' names */
    uint64_t template_hash; /* of the names of their templates; 0 if some kernel has none */
    size_t kernel_count, variable_count;
    uint32_t toolkit;      /* of a cubin, as cubin_toolkit gives it */
    char suffix;           /* of a cubin's target, as the cubin itself states it */
    bool names_its_target; /* each kernel's name has the image's SM number, as in gemm_sm75 */
    bool is_damaged;
    enum flaw flaw;
    char why[]; /* it is damaged or has the flaw */
};

enum digest_depth {
    DIGEST_NONE,
    DIGEST_SYMBOLS, /* of a large cubin only the start is read, so it has no toolkit, suffix or flaw
                     */
    DIGEST_WHOLE
};

/* Null if it has not been read that far. */
static inline const struct image_digest *digest_to_depth(const struct found_image *image,
                                                         enum digest_depth depth) {
    return depth == DIGEST_WHOLE     ? image->digest
           : depth == DIGEST_SYMBOLS ? image->symbols_digest
                                     : NULL;
}

/* Reads each image as far as it is wanted, unless an earlier call has. False if memory ran out. */
bool digests_read(const fatrt_file *file, const enum digest_depth *wanted);

#endif
