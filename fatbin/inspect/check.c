/* Checks a file against one GPU: which containers count, and whether the file passes. */
#include "fatbin/inspect/failure.h"
#include "fatbin/inspect/gpu.h"
#include "fatbin/inspect/symbols.h"
#include "fatbin/inspect/trial.h"

#include <search.h>
#include <stdlib.h>

enum {
    LARGEST_EMPTY_IMAGE = 64 << 10
};

/* A container counts only if none of a higher rank does. */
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

static enum rank rank_of(const struct trial *trial, const fatrt_container *container) {
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        if (file_image(trial->file, i)->image.target.maker == trial->gpu.maker)
            return container->is_relocatable ? RANK_RELOCATABLE : RANK_NORMAL;
    return RANK_IRRELEVANT;
}

static void choose_containers(const struct trial *trial) {
    struct blob *verdicts = &trial->check->verdicts;
    const fatrt_container *container = NULL;
    enum rank highest = RANK_RELOCATABLE;
    for (size_t i = 0; (container = fatrt_file_container(trial->file, i)); i++) {
        enum rank rank = rank_of(trial, container);
        if (rank > highest) {
            highest = rank;
            verdicts->size = 0;
        }
        if (rank == highest)
            blob_append(verdicts, SPAN_OF(&(fatrt_verdict){.container = i}));
    }
}

/* Images are compared with each other, but for those of a vendor's library, which differ on purpose
 * and fill gigabytes. There it is enough to read those that would be loaded or may be empty. */
static void choose_images_to_read(const struct trial *trial, const fatrt_container *container) {
    size_t chosen = verdict_choose_image(trial, container);
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(trial->file, i)->image;
        trial->digested[i] = image->target.maker == trial->gpu.maker &&
                             symbols_are_readable(image) &&
                             (!trial->is_vendor_library || i == chosen ||
                              (chosen == SIZE_MAX && i + 1 == end_of_images(container) &&
                               image->size <= LARGEST_EMPTY_IMAGE));
    }
}

/* Bitcode in a file of its own, such as libdevice, is for a compiler to link. */
static bool is_bitcode_library(const struct trial *trial) {
    return image_kind_of(trial->file->source.bytes) == IMAGE_BITCODE;
}

/* An empty container that runs proves nothing, but that a vendor has built for the GPU. */
static bool runs_code(const struct trial *trial, const fatrt_verdict *verdict) {
    const struct image_digest *digest = digest_of(trial, verdict->image);
    return verdict->outcome != FATRT_RUNS_NOT &&
           (trial->is_vendor_library || !digest || digest->kernel_count || digest->variable_count ||
            fatrt_file_container(trial->file, verdict->container)->is_relocatable);
}

static void count_outcomes(const struct trial *trial) {
    fatrt_check_info *info = &trial->check->info;
    const fatrt_verdict *verdict = NULL;
    bool any_code_runs = false;
    bool any_is_missing = false;
    for (size_t i = 0; (verdict = verdict_at(trial->check, i)); i++) {
        info->native += verdict->outcome == FATRT_RUNS_NATIVE;
        info->jit += verdict->outcome == FATRT_RUNS_JIT;
        info->none += verdict->outcome == FATRT_RUNS_NOT;
        info->empty += verdict->is_empty;
        info->incomplete += verdict->missing_count > 0;
        any_code_runs |= runs_code(trial, verdict);
        any_is_missing |= verdict_misses_code(verdict);
    }
    info->coverage = any_is_missing ? (any_code_runs ? FATRT_COVERAGE_SOME : FATRT_COVERAGE_NONE)
                     : info->native || info->jit ? FATRT_COVERAGE_ALL
                     : info->none                ? FATRT_COVERAGE_NONE
                                                 : FATRT_COVERAGE_SKIPPED;
}

static void decide(const struct trial *trial) {
    fatrt_check_info *info = &trial->check->info;
    fatrt_verdict *verdict = NULL;
    size_t unexplained = 0;
    for (size_t i = 0; (verdict = verdict_at(trial->check, i)); i++) {
        if (is_bitcode_library(trial))
            verdict->evidence =
                "a file of bitcode is a library for a compiler, and is never loaded";
        info->on_purpose += verdict->evidence[0] != '\0';
        unexplained += verdict_misses_code(verdict) && !verdict->evidence[0];
    }
    info->passes = trial->options.strict ? info->coverage <= FATRT_COVERAGE_ALL : unexplained == 0;
}

/* Where a vendor's library has cubins for the GPU, its PTX for other GPUs is not loaded. */
static void find_oldest_driver(const struct trial *trial) {
    bool ignores_ptx = trial->is_vendor_library && trial->check->info.native;
    const fatrt_verdict *verdict = NULL;
    struct driver_need oldest = {0};
    for (size_t i = 0; (verdict = verdict_at(trial->check, i)); i++) {
        const fatrt_container *container = fatrt_file_container(trial->file, verdict->container);
        bool is_ptx = fatrt_file_image(trial->file, verdict->image)->kind == FATRT_IMAGE_PTX;
        if (verdict->is_empty || (is_ptx && ignores_ptx) ||
            verdict_choose_image(trial, container) == SIZE_MAX)
            continue;
        struct driver_need need = driver_need_of(trial, verdict->image);
        oldest = need.version > oldest.version ? need : oldest;
    }
    trial->check->info.oldest_driver = oldest.version;
    trial->check->info.driver_reason = check_keep_string(trial->check, oldest.reason);
}

static bool run_trial(struct trial *trial) {
    fatrt_verdict *verdict = NULL;
    choose_containers(trial);
    if (trial->check->verdicts.size)
        trial->linkage = linkage_read(trial->file->source.bytes);
    trial->is_vendor_library = evidence_names_vendor_library(trial);
    for (size_t i = 0; (verdict = verdict_at(trial->check, i)); i++)
        choose_images_to_read(trial, fatrt_file_container(trial->file, verdict->container));
    if (trial->check->verdicts.failed || !digests_read(trial->file, trial->digested))
        return false;
    for (size_t i = 0; (verdict = verdict_at(trial->check, i)); i++)
        verdict_reach(trial, verdict);
    count_outcomes(trial);
    evidence_gather(trial);
    decide(trial);
    find_oldest_driver(trial);
    return !trial->check->out_of_memory;
}

fatrt_status fatrt_check_open(const fatrt_file *file, const fatrt_check_options *options,
                              fatrt_check **check) {
    NEED_OUTPUT(check);
    NEED(file != NULL && options != NULL &&
         options->struct_size >= offsetof(fatrt_check_options, driver_version));
    NEED(options->gpu != NULL);
    struct span given = {(const uint8_t *)options, options->struct_size};
    if (!span_is_zero(span_from(given, sizeof *options)))
        return failure(FATRT_ERROR_UNSUPPORTED, "the options set a field that this release lacks");
    struct trial trial = {.file = file, .linkage.soname = ""};
    memcpy(&trial.options, options, span_at_most(given, sizeof *options).size);
    fatrt_status status = gpu_parse(options->gpu, &trial.gpu);
    if (status != FATRT_OK)
        return status;
    trial.check = calloc(1, sizeof *trial.check);
    trial.digested = calloc(file->info.image_count + 1, sizeof *trial.digested);
    bool done = trial.check && trial.digested && run_trial(&trial);
    free(trial.digested);
    if (!done) {
        fatrt_check_close(trial.check);
        return failure_no_memory();
    }
    *check = trial.check;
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
