/* Links relocatable cubins, PTX and LTO-IR into one cubin, for `fatrt embed` and for the runtime.
 */
#ifndef BACKEND_CUDA_LINK_LINK_H
#define BACKEND_CUDA_LINK_LINK_H

#include "backend/backend.h"
#include "fatbin/format/nvidia/link_symbols.h"

struct link_input {
    const char *name;
    struct image image; /* as it is stored */
    struct link_symbols symbols;
};

enum link_product {
    LINK_CUBIN,
    LINK_PTX,        /* from LTO-IR alone */
    LINK_RELOCATABLE /* a cubin, from no LTO-IR */
};

/* Appends a symbol's name as its source has it, if that can be had. */
typedef void symbol_namer(const char *mangled, struct text *out);

struct link_job {
    const struct link_input *const *inputs;
    size_t count;
    struct target target;
    struct jit_options options;
    enum link_product product;
    symbol_namer *add_name;
};

/* Starts zeroed. */
struct link_result {
    struct blob code;
    struct text errors, report;
    vendor_code driver_code;
};

struct linker {
    const char *name;
    bool is_nvjitlink; /* which alone takes LTO-IR, and makes other products than LINK_CUBIN */
    int major;         /* of nvJitLink */
    void *library;
    bool (*run)(const struct linker *linker, const struct link_job *job,
                struct link_result *result);
};

/* Opens nvJitLink at `path`. If that is null it opens one by soname, from no later CUDA release
 * than `newest_major`. */
enum start_outcome nvjitlink_open(const char *path, int newest_major, struct linker *linker,
                                  struct text *why);

/* Whether a link for the target can use the image. A cubin must also be relocatable. */
bool link_accepts(const struct image *image, const struct target *target);
/* Of two images of the same code, whether the first is taken: a cubin before LTO-IR and LTO-IR
 * before PTX, and then the closer target. */
bool link_prefers(const struct image *image, const struct image *other);

size_t link_count_of_kind(const struct link_job *job, enum image_kind kind);

/* For a linker: the bytes to hand over, which may lie in `storage`. They are a fatbin if the image
 * is compressed or opaque, and empty if memory ran out. */
struct span link_input_bytes(const struct link_input *input, struct blob *storage);

/* Runs the linker. After a failure `why` has one or more lines, which name the symbols that are
 * missing or defined twice. */
bool link_run(const struct linker *linker, const struct link_job *job, struct link_result *result,
              struct text *why);

/* Adds lines to `why` and returns false, if the input lacks symbols that it needs to load. */
bool link_check_alone(const struct link_input *input, symbol_namer *add_name, struct text *why);

#endif
