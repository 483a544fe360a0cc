/* The state of one check: a file against one GPU. check.c runs the steps that are declared here. */
#ifndef FATBIN_INSPECT_CHECK_CHECK_STATE_H
#define FATBIN_INSPECT_CHECK_CHECK_STATE_H

#include "fatbin/inspect/check/digest.h"
#include "fatbin/inspect/check/gpu.h"
#include "fatbin/inspect/check/verdict.h"
#include "fatbin/inspect/elf/linkage.h"
#include "util/string_set.h"

struct fatrt_check {
    fatrt_check_info info;
    struct blob verdicts;      /* of fatrt_verdict */
    struct string_set strings; /* since most verdicts share their messages */
    bool out_of_memory;
};

struct check_state {
    const fatrt_file *file;
    fatrt_check_options options;
    struct target gpu;
    struct requirement required;
    struct linkage linkage;
    bool is_vendor_library;
    bool links_at_load;  /* the driver will link its relocatable code for this GPU */
    uint32_t known_need; /* in such a library: the driver, by its headers and its first cubin */
    enum digest_depth *digested; /* for each image, how far this check reads it; or null */
    bool *lacks_required; /* for each container, whether it runs and only falls short of that */
    fatrt_check *check;
};

/* The oldest driver that is new enough, as a CUDA version or 0 for any, and the reason. */
struct driver_need {
    uint32_t version;
    uint32_t doubtful_from; /* an older driver that may do all the same */
    char reason[128];
    const char *remedy; /* other than a newer driver */
};

/* Null unless this check has read the image and found it undamaged. */
static inline const struct image_digest *digest_of(const struct check_state *state, size_t image) {
    const struct image_digest *digest =
        state->digested ? digest_to_depth(file_image(state->file, image), state->digested[image])
                        : NULL;
    return digest && !digest->is_damaged ? digest : NULL;
}

static inline fatrt_verdict *verdict_at(const fatrt_check *check, size_t index) {
    return blob_item(&check->verdicts, index, sizeof(fatrt_verdict));
}

static inline const struct found_container *container_of(const struct check_state *state,
                                                         const fatrt_verdict *verdict) {
    return file_container(state->file, verdict->container);
}

/* A copy that lasts as long as the check. */
static inline const char *check_keep_string(fatrt_check *check, const char *string) {
    return string_set_add(&check->strings, string);
}

/* choice.c: the image, with the suffix that only its contents may show. */
struct image image_at(const struct check_state *state, size_t index);
bool choice_runs(const struct check_state *state, const struct image *image);
/* The closest LTO-IR or bitcode from which a link makes code for the GPU, or SIZE_MAX. */
size_t choice_of_linker(const struct check_state *state, const fatrt_container *container);

static inline bool has_linkable_image(const struct check_state *state,
                                      const fatrt_container *container) {
    return choice_of_linker(state, container) != SIZE_MAX;
}

/* The image that the driver would take, and one of that kind as `required` asks for it; or
 * SIZE_MAX.
 */
size_t choice_of_driver(const struct check_state *state, const fatrt_container *container);
size_t choice_of_kind(const struct check_state *state, const fatrt_container *container,
                      enum image_kind kind);
/* The image that represents a container's kernels: the one known to have the most symbols, or else
 * the last that can be read. */
size_t choice_of_fullest(const struct check_state *state, const fatrt_container *container);

/* verdict.c: fills in a verdict whose `container` is set, all but its evidence. */
void verdict_decide(const struct check_state *state, fatrt_verdict *verdict);

/* missing_kernels.c. The first sets `missing` to the kernels that the container's other images
 * have, and the one that runs lacks. The second reads an image's symbols, and counts its kernels.
 */
void missing_kernels_find(const struct check_state *state, fatrt_verdict *verdict);
size_t check_read_kernels(fatrt_check *check, fatrt_reader *reader, size_t image);

/* device_link.c: adds a verdict for each relocatable container that the file's device link lacks.
 */
bool device_link_is_checked(const struct check_state *state);
void device_link_add_verdicts(const struct check_state *state);
/* Whether no device link has an image for the GPU, and each relocatable container has one. The
 * driver then compiles and links those when it loads the file. */
bool device_link_is_redone_at_load(const struct check_state *state);

/* pruned.c. The first says whether an image in a prune record's list would run. The second corrects
 * the verdicts that have their evidence, and the third adds one for the kernels that are gone. */
bool pruned_list_runs(const struct check_state *state, struct span list);
void pruned_explain_verdicts(const struct check_state *state);
void pruned_add_verdict(const struct check_state *state);

/* advice.c. The first gives the CUDA version that built a container, or 0. The second appends how
 * to add a cubin or PTX for the GPU. */
uint32_t advice_toolkit_of(const struct check_state *state, const fatrt_container *container);
void advice_add_target(const struct check_state *state, const fatrt_container *container,
                       enum image_kind kind, struct text *out);

/* driver_need.c: the oldest driver that runs this image on the GPU. */
struct driver_need driver_need_of(const struct check_state *state, size_t image);
/* The newest driver that the contents of this cubin can call for. */
uint32_t driver_need_at_most(const struct image *cubin);

/* evidence.c: sets `evidence` in each verdict whose missing code was left out on purpose. */
void evidence_gather(const struct check_state *state);
/* For a kpack archive or a file of a kernel cache. Otherwise null. */
const char *evidence_of_per_gpu_file(const fatrt_file *file);
/* Whether no image of the container runs, and all are for targets with a suffix. */
bool evidence_is_arch_specific(const struct check_state *state, const fatrt_verdict *verdict);

/* variants.c: sets `evidence` where the program picks among several builds. */
void variants_find_evidence(const struct check_state *state);

#endif
