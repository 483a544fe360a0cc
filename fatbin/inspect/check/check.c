/* Checks a file against one GPU: picks the containers that count, and decides whether the file
 * passes. */
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/check/gpu.h"
#include "fatbin/inspect/options.h"
#include "fatbin/inspect/symbols/symbols.h"

#include <search.h>
#include <stdlib.h>

enum {
    MAX_EMPTY_IMAGE_SIZE = 64 << 10
};

/* Only the containers of the highest rank in the file count. */
enum rank {
    RANK_IRRELEVANT,
    RANK_RELOCATABLE,
    RANK_NORMAL
};

static int compare_strings(const void *left, const void *right) {
    return strcmp(left, right);
}

const char *check_keep_string(fatrt_check *check, const char *string) {
    char *const *found = tfind(string, &check->strings, compare_strings);
    char *copy = found ? NULL : strdup(string);
    if (copy && !(found = tsearch(copy, &check->strings, compare_strings)))
        free(copy);
    check->out_of_memory |= !found;
    return found ? *found : "";
}

static enum rank rank_of(const struct check_state *state, const fatrt_container *container) {
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        if (file_image(state->file, i)->image.target.vendor == state->gpu.vendor)
            return container->is_relocatable ? RANK_RELOCATABLE : RANK_NORMAL;
    return RANK_IRRELEVANT;
}

static void choose_containers(const struct check_state *state) {
    struct blob *verdicts = &state->check->verdicts;
    const fatrt_container *container = NULL;
    enum rank highest = RANK_RELOCATABLE;
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++) {
        enum rank rank = rank_of(state, container);
        if (rank > highest) {
            highest = rank;
            verdicts->size = 0;
        }
        if (rank == highest)
            blob_append(verdicts, SPAN_OF(&(fatrt_verdict){.container = i}));
    }
}

/* All of a container's images are read, so that their kernels can be compared. The exception is a
 * vendor's library, whose images differ on purpose and fill gigabytes. There we read only the image
 * that would be loaded, or one that may be empty. */
static void choose_images_to_read(const struct check_state *state,
                                  const fatrt_container *container) {
    size_t chosen = verdict_choose_image(state, container);
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        state->digested[i] = image->target.vendor == state->gpu.vendor &&
                             symbols_are_readable(image) &&
                             (!state->is_vendor_library || i == chosen ||
                              (chosen == SIZE_MAX && i + 1 == end_of_images(container) &&
                               image->size <= MAX_EMPTY_IMAGE_SIZE));
    }
}

/* Bitcode in a file of its own, such as libdevice, is for a compiler to link. */
static bool is_bitcode_library(const struct check_state *state) {
    return image_kind_of(state->file->mapping.bytes) == IMAGE_BITCODE;
}

/* An empty container that runs does not count, except in a vendor's library, where it shows that
 * the vendor built for this GPU. */
static bool runs_code(const struct check_state *state, const fatrt_verdict *verdict) {
    const struct image_digest *digest = digest_of(state, verdict->image);
    return verdict->outcome != FATRT_RUNS_NOT &&
           (state->is_vendor_library || !digest || digest->kernel_count || digest->variable_count ||
            fatrt_file_container(state->file, verdict->container)->is_relocatable);
}

static void count_outcomes(const struct check_state *state) {
    fatrt_check_info *info = &state->check->info;
    const fatrt_verdict *verdict = NULL;
    bool any_code_runs = false;
    bool any_is_missing = false;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        info->native += verdict->outcome == FATRT_RUNS_NATIVE;
        info->jit += verdict->outcome == FATRT_RUNS_JIT;
        info->none += verdict->outcome == FATRT_RUNS_NOT;
        info->empty += verdict->is_empty;
        info->incomplete += verdict->missing_count > 0;
        any_code_runs |= runs_code(state, verdict);
        any_is_missing |= verdict_misses_code(verdict);
    }
    info->coverage = any_is_missing ? (any_code_runs ? FATRT_COVERAGE_SOME : FATRT_COVERAGE_NONE)
                     : info->native || info->jit ? FATRT_COVERAGE_ALL
                     : info->none                ? FATRT_COVERAGE_NONE
                                                 : FATRT_COVERAGE_SKIPPED;
}

static void decide(const struct check_state *state) {
    fatrt_check_info *info = &state->check->info;
    fatrt_verdict *verdict = NULL;
    size_t unexplained = 0;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        if (is_bitcode_library(state))
            verdict->evidence =
                "a file of bitcode is a library for a compiler, and is never loaded";
        info->on_purpose += verdict->evidence[0] != '\0';
        unexplained += verdict_misses_code(verdict) && !verdict->evidence[0];
    }
    info->passes = state->options.strict ? info->coverage <= FATRT_COVERAGE_ALL : unexplained == 0;
}

/* Where a vendor's library has cubins for the GPU, its PTX for other GPUs is not loaded. */
static void find_oldest_driver(const struct check_state *state) {
    bool ignores_ptx = state->is_vendor_library && state->check->info.native;
    const fatrt_verdict *verdict = NULL;
    struct driver_need oldest = {0};
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        const fatrt_container *container = fatrt_file_container(state->file, verdict->container);
        bool is_ptx = fatrt_file_image(state->file, verdict->image)->kind == FATRT_IMAGE_PTX;
        if (verdict->is_empty || (is_ptx && ignores_ptx) ||
            verdict_choose_image(state, container) == SIZE_MAX)
            continue;
        struct driver_need need = driver_need_of(state, verdict->image);
        oldest = need.version > oldest.version ? need : oldest;
    }
    state->check->info.oldest_driver = oldest.version;
    state->check->info.driver_reason = check_keep_string(state->check, oldest.reason);
}

static bool run_check(struct check_state *state) {
    fatrt_verdict *verdict = NULL;
    choose_containers(state);
    if (state->check->verdicts.size)
        state->linkage = linkage_read(file_mapping(state->file));
    state->is_vendor_library = evidence_names_vendor_library(state);
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        choose_images_to_read(state, fatrt_file_container(state->file, verdict->container));
    if (state->check->verdicts.failed || !digests_read(state->file, state->digested))
        return false;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        verdict_decide(state, verdict);
    count_outcomes(state);
    evidence_gather(state);
    decide(state);
    find_oldest_driver(state);
    return !state->check->out_of_memory;
}

fatrt_status fatrt_check_open(const fatrt_file *file, const fatrt_check_options *options,
                              fatrt_check **check) {
    NEED_OUTPUT(check);
    NEED(file != NULL && options != NULL);
    struct check_state state = {.file = file, .linkage.soname = ""};
    fatrt_status status = OPTIONS_COPY(state.options, options);
    if (status != FATRT_OK)
        return status;
    options = &state.options;
    NEED(options->gpu != NULL);
    if ((status = gpu_parse(options->gpu, &state.gpu)) != FATRT_OK)
        return status;
    state.check = calloc(1, sizeof *state.check);
    state.digested = calloc(file->info.image_count + 1, sizeof *state.digested);
    bool done = state.check && state.digested && run_check(&state);
    free(state.digested);
    status = fatrt_file_verify(file);
    if (status != FATRT_OK || !done) {
        fatrt_check_close(state.check);
        return status != FATRT_OK ? status : failure_no_memory();
    }
    *check = state.check;
    return FATRT_OK;
}

void fatrt_check_close(fatrt_check *check) {
    if (!check)
        return;
    const fatrt_verdict *verdict = NULL;
    for (size_t i = 0; (verdict = verdict_at(check, i)); i++)
        free((void *)(uintptr_t)verdict->missing);
    tdestroy(check->strings, free);
    blob_free(&check->verdicts);
    free(check);
}

const fatrt_check_info *fatrt_check_describe(const fatrt_check *check) {
    return check ? &check->info : NULL;
}

const fatrt_verdict *fatrt_check_verdict(const fatrt_check *check, size_t index) {
    return check ? verdict_at(check, index) : NULL;
}
