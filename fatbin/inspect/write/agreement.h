/* Checks that the images of one module or container agree on kernel parameters and variable sizes,
 * and that no two have the same target. */
#ifndef FATBIN_INSPECT_WRITE_AGREEMENT_H
#define FATBIN_INSPECT_WRITE_AGREEMENT_H

#include "fatbin/inspect/codec/decompress.h"
#include "fatbin/inspect/symbols/symbols.h"

struct member_image {
    char *label;      /* "a.fatbin (cubin sm_80)" */
    uint64_t hash;    /* of its bytes, once decompressed */
    bool is_readable; /* its symbols are known */
    bool can_load;    /* it needs no link first, and is for a backend of ours */
    struct symbols symbols;
};

/* Starts zeroed. */
struct agreement {
    struct blob members;   /* of struct member_image */
    struct symbols merged; /* of all images together; agreement_finish sorts them */
    void *by_target, *kernels_by_name, *variables_by_name; /* tsearch trees */
    struct decompressor decompressor;
};

/* These two refuse an image that is damaged, that has the target of an earlier and different one,
 * or that gives a kernel other parameters or a variable another size. `path` may be null. */
bool agreement_add_image(struct agreement *agreement, const char *path, const struct image *image,
                         struct text *why);
bool agreement_add_host(struct agreement *agreement, const char *path, struct span bytes,
                        struct text *why);

/* Call this after the last image, before `merged` is used or gaps are described. */
bool agreement_finish(struct agreement *agreement, struct text *why);

/* Null past the last. */
static inline const struct member_image *agreement_member(const struct agreement *agreement,
                                                          size_t index) {
    return blob_item(&agreement->members, index, sizeof(struct member_image));
}

/* Whether the image lacks kernels that others have. If so, `out` gets a sentence that names them.
 */
bool agreement_describe_gap(const struct agreement *agreement, const struct member_image *member,
                            struct text *out);

void agreement_free(struct agreement *agreement);

#endif
