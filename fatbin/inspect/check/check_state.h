/* The state of one check: a file against one GPU. check.c runs the steps that are declared here. */
#ifndef FATBIN_INSPECT_CHECK_CHECK_STATE_H
#define FATBIN_INSPECT_CHECK_CHECK_STATE_H

#include "fatbin/inspect/check/digest.h"
#include "fatbin/inspect/elf/linkage.h"

struct fatrt_check {
    fatrt_check_info info;
    struct blob verdicts; /* of fatrt_verdict */
    void *strings;        /* a tsearch tree, since most verdicts share their messages */
    bool out_of_memory;
};

struct check_state {
    const fatrt_file *file;
    fatrt_check_options options;
    struct target gpu;
    struct linkage linkage;
    bool is_vendor_library;
    bool *digested; /* for each image, whether this check reads it */
    fatrt_check *check;
};

/* The oldest driver that is new enough, as a CUDA version or 0 for any, and the reason. */
struct driver_need {
    uint32_t version;
    char reason[128];
};

/* Null unless this check has read the image and found it undamaged. */
static inline const struct image_digest *digest_of(const struct check_state *state, size_t image) {
    const struct image_digest *digest =
        state->digested[image] ? file_image(state->file, image)->digest : NULL;
    return digest && !digest->damage[0] ? digest : NULL;
}

static inline fatrt_verdict *verdict_at(const fatrt_check *check, size_t index) {
    return blob_item(&check->verdicts, index, sizeof(fatrt_verdict));
}

/* check.c: a copy that lasts as long as the check. */
const char *check_keep_string(fatrt_check *check, const char *string);

/* verdict.c. The first gives the image that the driver would take from the container, or SIZE_MAX.
 */
size_t verdict_choose_image(const struct check_state *state, const fatrt_container *container);
struct target verdict_target_of(const struct check_state *state, size_t image);
/* Fills in a verdict whose `container` is set, all but its evidence. */
void verdict_decide(const struct check_state *state, fatrt_verdict *verdict);

/* driver_need.c: the oldest driver that runs this image on the GPU. */
struct driver_need driver_need_of(const struct check_state *state, size_t image);

/* evidence.c. The first returns whether the file is one of NVIDIA's or AMD's own libraries. The
 * second sets `evidence` in each verdict whose missing code was left out on purpose. */
bool evidence_names_vendor_library(const struct check_state *state);
void evidence_gather(const struct check_state *state);

static inline bool verdict_misses_code(const fatrt_verdict *verdict) {
    return verdict->outcome == FATRT_RUNS_NOT ? !verdict->is_empty : verdict->missing_count > 0;
}

#endif
