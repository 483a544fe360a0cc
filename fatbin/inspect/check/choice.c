/* Chooses the image of a container that a check judges. The matching rules are in
 * fatbin/match/match.c. */
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/match/match.h"

struct image image_at(const struct check_state *state, size_t index) {
    const struct found_image *found = file_image(state->file, index);
    struct image image = found->image;
    if (found->suffix_is_unread && digest_of(state, index))
        image.target.suffix = digest_of(state, index)->suffix;
    return image;
}

/* A device has xnack off unless the user says otherwise, and may have sramecc either way. */
static struct target gpu_for(const struct check_state *state, const struct image *image) {
    struct target gpu = state->gpu;
    gpu.xnack = gpu.xnack == FEATURE_ANY ? FEATURE_OFF : gpu.xnack;
    gpu.sramecc = gpu.sramecc == FEATURE_ANY ? image->target.sramecc : gpu.sramecc;
    return gpu;
}

bool choice_runs(const struct check_state *state, const struct image *image) {
    struct target gpu = gpu_for(state, image);
    return image_runs_on(image, &gpu);
}

size_t choice_of_linker(const struct check_state *state, const fatrt_container *container) {
    size_t chosen = SIZE_MAX;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        struct target gpu = gpu_for(state, image);
        if (image_runs_once_linked(image, &gpu) &&
            (chosen == SIZE_MAX ||
             image_is_preferred(image, &file_image(state->file, chosen)->image)))
            chosen = i;
    }
    return chosen;
}

/* CUDA_FORCE_PTX_JIT does not affect a cubin that is in no fatbin. */
static bool is_candidate(const struct check_state *state, const struct image *image) {
    return choice_runs(state, image) &&
           (!state->options.jit_is_forced || image->kind != IMAGE_CUBIN || !image->entry.size);
}

size_t choice_of_driver(const struct check_state *state, const fatrt_container *container) {
    size_t chosen = SIZE_MAX;
    struct image best = {0};
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        struct image image = image_at(state, i);
        if (is_candidate(state, &image) &&
            (chosen == SIZE_MAX || image_is_preferred(&image, &best))) {
            chosen = i;
            best = image;
        }
    }
    return chosen;
}

/* PTX with a suffix serves no later GPU, which is what a build asks for plain PTX for. A standalone
 * cubin does not record the suffix f. */
static bool has_required_suffix(const struct image *image, char suffix) {
    if (image->kind != IMAGE_CUBIN || suffix == 'a')
        return image->target.suffix == suffix;
    return !suffix || image->target.suffix == suffix ||
           (!image->target.suffix && !image->entry.size);
}

size_t choice_of_kind(const struct check_state *state, const fatrt_container *container,
                      enum image_kind kind) {
    for (size_t i = end_of_images(container); i-- > container->first_image;) {
        struct image image = image_at(state, i);
        if (image.kind == kind && choice_runs(state, &image) &&
            has_required_suffix(&image, state->required.suffix) &&
            (!state->options.strict || image.target.number == state->gpu.number))
            return i;
    }
    return SIZE_MAX;
}

size_t choice_of_fullest(const struct check_state *state, const fatrt_container *container) {
    size_t fullest = SIZE_MAX;
    size_t max_count = 0;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        const struct image_digest *digest = digest_of(state, i);
        size_t count = digest ? digest->kernel_count + digest->variable_count : 0;
        if (image->target.vendor == state->gpu.vendor &&
            (fullest == SIZE_MAX || (symbols_are_readable(image) && count >= max_count))) {
            fullest = i;
            max_count = count;
        }
    }
    return fullest == SIZE_MAX ? container->first_image : fullest;
}
