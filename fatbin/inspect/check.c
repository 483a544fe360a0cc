/* Gives each container of a file its verdict for one GPU. fatbin/match.c has the rules; this puts
 * them into words. */
#include "fatbin/inspect/failure.h"
#include "fatbin/inspect/file.h"
#include "fatbin/inspect/gpu.h"
#include "fatbin/inspect/symbols.h"
#include "fatbin/match.h"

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

struct fatrt_check {
    fatrt_check_info info;
    struct blob verdicts;
    void *sentences; /* a tsearch tree, since most verdicts share theirs */
};

struct trial {
    const fatrt_file *file;
    const struct found_container *container;
    fatrt_check_options options;
    struct target gpu;
    struct text rule, fix;
};

static const struct image *image_at(const struct trial *trial, size_t index) {
    return &file_image(trial->file, index)->image;
}

/* A device has xnack off unless it is asked for, and may have sramecc either way. */
static bool runs(const struct trial *trial, const struct image *image) {
    struct target gpu = trial->gpu;
    gpu.xnack = gpu.xnack == FEATURE_ANY ? FEATURE_OFF : gpu.xnack;
    gpu.sramecc = gpu.sramecc == FEATURE_ANY ? image->target.sramecc : gpu.sramecc;
    return image_runs_on(image, &gpu);
}

/* The rule that decides on this image, whichever way. */
static const char *rule_for(const struct trial *trial, const struct image *image) {
    const struct target *target = &image->target;
    if (image->kind == IMAGE_LTOIR || image->kind == IMAGE_BITCODE)
        return "LTO-IR and bitcode run only after a link";
    if (image->kind == IMAGE_UNKNOWN || !target_is_named(target))
        return "an image of an unknown kind or target is not counted on";
    if (target->maker == MAKER_AMD && strstr(target->processor, "-generic"))
        return "generic code runs on the processors of its family";
    if (target->maker == MAKER_AMD)
        return strcmp(target->processor, trial->gpu.processor) != 0 ||
                       !(target->xnack || target->sramecc)
                   ? "a code object runs on its own processor alone"
               : trial->gpu.xnack ? "each feature that a code object states must equal the GPU's"
                                  : "each feature that a code object states must equal the GPU's, "
                                    "which has xnack- unless you say otherwise";
    if (target->suffix)
        return target->suffix == 'a'
                   ? "code with the suffix a runs on that GPU alone"
                   : "code with the suffix f runs on that GPU and later ones of its family";
    return image->kind == IMAGE_PTX ? "PTX is compiled for its target and any later GPU"
                                    : "a cubin X.y runs on X.y and later X.z";
}

/* Returns whether a link is all that some image lacks. */
static bool explain_none(struct trial *trial) {
    bool linkable = false;
    const fatrt_container *info = &trial->container->info;
    bool lacks_ptx = trial->gpu.maker == MAKER_NVIDIA;
    for (size_t i = info->first_image; i < info->first_image + info->image_count; i++) {
        const struct image *image = image_at(trial, i);
        const char *rule = rule_for(trial, image);
        struct image linked = {.kind = image->kind == IMAGE_LTOIR ? IMAGE_PTX : IMAGE_CODE_OBJECT,
                               .target = image->target};
        linkable = linkable || ((image->kind == IMAGE_LTOIR || image->kind == IMAGE_BITCODE) &&
                                runs(trial, &linked));
        lacks_ptx = lacks_ptx && image->kind != IMAGE_PTX;
        if (image->target.maker == trial->gpu.maker && !strstr(trial->rule.chars, rule))
            text_add(&trial->rule, "%s%s", trial->rule.length ? "; " : "", rule);
    }
    text_add(&trial->rule, "%s", lacks_ptx ? "; there is no PTX" : "");
    return linkable;
}

static bool is_too_new(struct trial *trial, const struct image *ptx) {
    uint32_t driver = trial->options.driver_version;
    uint32_t needed = driver_for_ptx(10U * ptx->version_major + ptx->version_minor);
    if (driver == 0 || (needed && needed <= driver))
        return false;
    if (!needed && driver > newest_known_driver()) {
        text_add(&trial->rule,
                 "whether this driver knows PTX %u.%u is unknown to fatrt; if it does, ",
                 ptx->version_major, ptx->version_minor);
        return false;
    }
    text_add(&trial->rule,
             "the closest PTX has version %u.%u, which is too new for a driver for CUDA %u.%u, and "
             "the driver tries no other",
             ptx->version_major, ptx->version_minor, driver / 1000, driver % 1000 / 10);
    if (needed)
        text_add(&trial->fix, "Use a driver for CUDA %u.%u, or do without the JIT. ", needed / 1000,
                 needed % 1000 / 10);
    return true;
}

static fatrt_outcome judge(struct trial *trial, const struct image *chosen) {
    if (!chosen) {
        if (explain_none(trial)) {
            text_add(&trial->fix,
                     "Link it first, with nvcc -dlink -dlto, nvJitLink or hipcc --hip-link.");
            return FATRT_RUNS_NOT;
        }
    } else if (trial->container->flaw) {
        text_add(&trial->rule, "%s", trial->container->flaw);
        text_add(&trial->fix,
                 "Save it as plain ASCII, or pass it through fatrt pack or fatrt embed.");
        return FATRT_RUNS_NOT;
    } else if (chosen->kind == IMAGE_PTX && trial->options.require_native) {
        text_add(&trial->rule, "only PTX would run, and native code is required");
    } else if (chosen->kind != IMAGE_PTX || !is_too_new(trial, chosen)) {
        text_add(&trial->rule, "%s", rule_for(trial, chosen));
        return chosen->kind == IMAGE_PTX ? FATRT_RUNS_JIT : FATRT_RUNS_NATIVE;
    }
    match_remedy(&trial->gpu, &trial->fix);
    return FATRT_RUNS_NOT;
}

/* nvcc links one such container into most programs, with no PTX. Nothing ever loads it. */
static bool is_empty(const struct trial *trial, size_t index) {
    const struct image *image = image_at(trial, index);
    fatrt_reader *reader = NULL;
    size_t count = 0;
    bool empty = symbols_are_readable(image) && image->size <= LARGEST_EMPTY_IMAGE &&
                 fatrt_reader_open(trial->file, &reader) == FATRT_OK &&
                 fatrt_reader_symbols(reader, index, &count) == FATRT_OK && count == 0;
    fatrt_reader_close(reader);
    return empty;
}

static enum rank try_container(struct trial *trial, fatrt_verdict *verdict) {
    const fatrt_container *info = &trial->container->info;
    size_t chosen = SIZE_MAX;
    size_t sample = SIZE_MAX; /* the last whose kernels can be read */
    for (size_t i = info->first_image; i < info->first_image + info->image_count; i++) {
        const struct image *image = image_at(trial, i);
        if (image->target.maker != trial->gpu.maker)
            continue;
        if (sample == SIZE_MAX || symbols_are_readable(image))
            sample = i;
        if (runs(trial, image) &&
            (chosen == SIZE_MAX || image_is_preferred(image, image_at(trial, chosen))))
            chosen = i;
    }
    if (sample == SIZE_MAX)
        return RANK_IRRELEVANT;
    text_clear(&trial->rule);
    text_clear(&trial->fix);
    verdict->image = chosen == SIZE_MAX ? sample : chosen;
    verdict->outcome = judge(trial, chosen == SIZE_MAX ? NULL : image_at(trial, chosen));
    verdict->is_empty = verdict->outcome == FATRT_RUNS_NOT && is_empty(trial, sample);
    return info->is_relocatable ? RANK_RELOCATABLE : RANK_NORMAL;
}

static int compare_strings(const void *left, const void *right) {
    return strcmp(left, right);
}

static const char *intern(fatrt_check *check, const char *sentence) {
    char *const *found = tfind(sentence, &check->sentences, compare_strings);
    char *copy = found ? NULL : strdup(sentence);
    if (copy && !(found = tsearch(copy, &check->sentences, compare_strings)))
        free(copy);
    check->verdicts.failed |= !found;
    return found ? *found : "";
}

static void try_all(struct trial *trial, fatrt_check *check) {
    enum rank highest = RANK_RELOCATABLE;
    for (size_t i = 0; (trial->container = file_container(trial->file, i)); i++) {
        fatrt_verdict verdict = {.container = i};
        enum rank rank = try_container(trial, &verdict);
        if (rank > highest) {
            highest = rank;
            check->verdicts.size = 0;
            check->info = (fatrt_check_info){0};
        }
        fatrt_verdict *kept =
            rank == highest ? blob_add_item(&check->verdicts, sizeof *kept) : NULL;
        if (!kept)
            continue;
        *kept = verdict;
        kept->rule = intern(check, trial->rule.chars);
        kept->fix = intern(check, trial->fix.chars);
        check->info.native += verdict.outcome == FATRT_RUNS_NATIVE;
        check->info.jit += verdict.outcome == FATRT_RUNS_JIT;
        check->info.empty += verdict.is_empty;
        check->info.none += verdict.outcome == FATRT_RUNS_NOT;
    }
    bool any_runs = check->info.native || check->info.jit;
    if (any_runs)
        check->info.coverage =
            check->info.none > check->info.empty ? FATRT_COVERAGE_SOME : FATRT_COVERAGE_ALL;
    else
        check->info.coverage = check->info.none ? FATRT_COVERAGE_NONE : FATRT_COVERAGE_SKIPPED;
}

fatrt_status fatrt_check_open(const fatrt_file *file, const fatrt_check_options *options,
                              fatrt_check **check) {
    NEED_OUTPUT(check);
    NEED(file != NULL && options != NULL && options->struct_size >= sizeof *options);
    NEED(options->gpu != NULL);
    if (!span_is_zero(
            (struct span){(const uint8_t *)(options + 1), options->struct_size - sizeof *options}))
        return failure(FATRT_ERROR_UNSUPPORTED, "the options set a field that this release lacks");
    struct trial trial = {.file = file, .options = *options};
    fatrt_status status = gpu_parse(options->gpu, &trial.gpu);
    if (status != FATRT_OK)
        return status;
    fatrt_check *made = calloc(1, sizeof *made);
    if (made)
        try_all(&trial, made);
    if (!made || made->verdicts.failed) {
        fatrt_check_close(made);
        return failure_no_memory();
    }
    *check = made;
    return FATRT_OK;
}

void fatrt_check_close(fatrt_check *check) {
    if (!check)
        return;
    tdestroy(check->sentences, free);
    blob_free(&check->verdicts);
    free(check);
}

const fatrt_check_info *fatrt_check_describe(const fatrt_check *check) {
    return check ? &check->info : NULL;
}

const fatrt_verdict *fatrt_check_verdict(const fatrt_check *check, size_t index) {
    return check ? blob_item(&check->verdicts, index, sizeof(fatrt_verdict)) : NULL;
}
