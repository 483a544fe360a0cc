/* The state of pruning one file. prune.c runs the steps that are declared here, in this order. */
#ifndef FATBIN_INSPECT_REWRITE_PRUNE_STATE_H
#define FATBIN_INSPECT_REWRITE_PRUNE_STATE_H

#include "fatbin/format/prune_record.h"
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/rewrite/splice.h"

#include <pthread.h>

struct image_plan {
    bool is_kept;
    bool is_compiled;   /* it is PTX, and gets a cubin for each GPU that would JIT it */
    uint32_t new_index; /* in its new container */
};

struct container_plan {
    uint64_t room;     /* the size that it may have; 0 if it cannot be rewritten */
    bool is_movable;   /* so it may have any size */
    bool is_missed;    /* a GPU lacks some of its kernels, which only the file's record will show */
    bool holds_record; /* it has the record of the whole file */
    bool did_not_fit;  /* so it only loses images, and is not compiled or recompressed */
    bool is_changed;   /* `bytes` replaces it */
    size_t dropped, recompressed, compiled;
    struct prune_lists record;
    struct splice bytes;
    uint64_t result_at;
};

struct pruned_gpu {
    struct gpu gpu;
    bool has_match;       /* the file has code for it, or for another of its vendor */
    bool has_device_link; /* the file's device links all have a cubin for it */
    fatrt_check *check;
    const fatrt_verdict **verdicts; /* for each container, or null */
};

struct fatrt_prune {
    fatrt_prune_info info;
    fatrt_prune_options options; /* its pointers are valid only in fatrt_prune_open */
    const fatrt_file *file;
    const char *name;
    struct linkage linkage;
    struct pruned_gpu *gpus;
    size_t gpu_count;
    struct image_plan *images;
    struct container_plan *containers;
    struct blob members; /* of struct member */
    struct splice result;
    struct blob notes; /* of strings in `strings` */
    struct string_set strings;
    pthread_mutex_t lock; /* of the next three */
    struct scratch scratch;
    _Atomic fatrt_status status; /* of the first failure */
    struct text why;
};

/* These three return false. Any thread may call them. */
bool prune_fail(fatrt_prune *prune, fatrt_status status, const char *format, ...) PRINTF_LIKE(3);
bool prune_lacks_memory(fatrt_prune *prune);
bool prune_fail_at(fatrt_prune *prune, const struct found_image *image, const char *why);

void prune_add_note(fatrt_prune *prune, const char *format, ...) PRINTF_LIKE(2);

/* Sets the GPU's `check` and `verdicts`, for the file or for the result. It fails if an image that
 * the check has read is damaged. */
bool prune_check_gpu(fatrt_prune *prune, const fatrt_file *file, struct pruned_gpu *gpu);
void pruned_gpu_free(const struct pruned_gpu *gpu);

/* layout/members.c: finds where each container lies, and sets its `room` and `is_movable`. */
bool members_read(fatrt_prune *prune);

/* selection.c: decides which images are kept and compiled, and sets the outcome if that is
 * FATRT_PRUNE_NO_MATCH. */
bool selection_make(fatrt_prune *prune);

/* records.c: makes each container's prune record, and keeps the images of those whose loss no
 * record could show. */
void records_make(fatrt_prune *prune);

/* rebuild.c: makes the bytes of each container that changes. */
bool rebuild_containers(fatrt_prune *prune);

/* ptxas.c: appends the cubin that ptxas makes of decompressed PTX. */
bool ptxas_compile(const char *ptxas, const struct image *ptx, bool is_relocatable,
                   const struct target *gpu, struct blob *cubin, struct text *why);

/* layout/members.c: makes `result`, and sets each container's `result_at`. */
bool members_write(fatrt_prune *prune);
/* Whether each wrapper in the result points to the container that it did. */
bool members_verify(fatrt_prune *prune, const fatrt_file *result);
void members_free(fatrt_prune *prune);

/* verify.c: compares the written result with the file, and sets the versions that it needs. */
bool verify_result(fatrt_prune *prune, const fatrt_file *result);

/* The vendor of its GPU code, or VENDOR_OTHER. */
static inline enum vendor container_vendor(const fatrt_file *file, size_t index) {
    const fatrt_container *container = fatrt_file_container(file, index);
    enum vendor vendor = VENDOR_OTHER;
    for (size_t i = container->first_image; !vendor && i < end_of_images(container); i++)
        vendor = file_image(file, i)->image.target.vendor;
    return vendor;
}

static inline bool gpu_would_jit(const struct pruned_gpu *gpu, size_t container, size_t image) {
    const fatrt_verdict *verdict = gpu->verdicts[container];
    return verdict && verdict->outcome == FATRT_RUNS_JIT && verdict->image == image;
}

#endif
