/* Checks a file against one GPU: picks the containers that count, and decides whether the file
 * passes. */
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/check/vendor_library.h"
#include "fatbin/inspect/options.h"
#include "fatbin/inspect/symbols/symbols.h"

#include <stdlib.h>

enum {
    MAX_EMPTY_IMAGE_SIZE = 64 << 10
};

/* Code whose vendor is not known may be for any GPU. */
static bool is_relevant(const struct check_state *state, const fatrt_container *container) {
    bool has_unknown = false;
    bool has_vendor = false;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        if (image->target.vendor == state->gpu.vendor)
            return true;
        has_unknown |= image->kind == IMAGE_UNKNOWN && !target_is_named(&image->target);
        has_vendor |= image->target.vendor != VENDOR_OTHER;
    }
    return has_unknown && !has_vendor;
}

/* In a linked file the relocatable containers are copies that nothing loads, unless the driver must
 * link them again. In an archive they count, but its LTO-IR may be the input of a device link that
 * is there too. */
static void choose_containers(const struct check_state *state) {
    const fatrt_container *container = NULL;
    bool has_finished_code = false;
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++)
        has_finished_code |= !container->is_relocatable && is_relevant(state, container);
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++) {
        bool is_copy = state->linkage.is_link_input
                           ? has_finished_code && has_linkable_image(state, container)
                           : has_finished_code || state->linkage.lacks_device_link;
        bool is_unused = state->links_at_load
                             ? linkage_has_device_link_at(&state->linkage, container->offset)
                             : container->is_relocatable && is_copy;
        if (is_relevant(state, container) && !is_unused)
            blob_append(&state->check->verdicts, SPAN_OF(&(fatrt_verdict){.container = i}));
    }
}

/* Of a vendor's gigabytes, a quick check reads only the cubins that may need a newer driver than
 * the file is known to need, or may have a suffix that keeps them from this GPU. */
static bool must_be_read(const struct check_state *state, size_t image) {
    const struct found_image *found = file_image(state->file, image);
    if (!state->is_vendor_library || !state->options.quick || state->options.strict ||
        state->digested[image])
        return true;
    return found->image.kind == IMAGE_CUBIN &&
           (driver_need_at_most(&found->image) > state->known_need ||
            (found->suffix_is_unread && found->image.target.number != state->gpu.number));
}

/* The first cubin is read now. Its toolkit is usually that of all the others, and may be newer than
 * this release. */
static void find_known_need(struct check_state *state) {
    const fatrt_verdict *verdict = NULL;
    bool is_first = true;
    for (size_t i = 0; state->is_vendor_library && (verdict = verdict_at(state->check, i)); i++) {
        size_t chosen =
            choice_of_driver(state, fatrt_file_container(state->file, verdict->container));
        if (chosen == SIZE_MAX || file_image(state->file, chosen)->image.kind != IMAGE_CUBIN)
            continue;
        if (is_first && symbols_are_readable(&file_image(state->file, chosen)->image)) {
            state->digested[chosen] = DIGEST_WHOLE;
            state->check->out_of_memory |= !digests_read(state->file, state->digested);
            is_first = false;
        }
        uint32_t need = driver_need_of(state, chosen).version;
        state->known_need = need > state->known_need ? need : state->known_need;
    }
}

/* All of a container's images are read, so that their kernels can be compared. That is of no use
 * where they may differ on purpose: in a vendor's library, and for a quick check in what a compiler
 * has built from one source. There we read only the image that would be loaded, or one that may be
 * empty. */
static void choose_images_to_read(const struct check_state *state, size_t index) {
    const struct found_container *found = file_container(state->file, index);
    const fatrt_container *container = &found->info;
    size_t chosen = choice_of_driver(state, container);
    bool reads_all =
        !state->is_vendor_library && (!state->options.quick || state->options.strict ||
                                      !found->is_from_one_source || chosen == SIZE_MAX);
    bool may_be_empty = chosen == SIZE_MAX && !(found->is_program_data && state->options.quick);
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        bool is_read = image->target.vendor == state->gpu.vendor && symbols_are_readable(image) &&
                       (reads_all || (i == chosen && must_be_read(state, i)) ||
                        (may_be_empty && i + 1 == end_of_images(container) &&
                         image->size <= MAX_EMPTY_IMAGE_SIZE));
        bool is_only_compared = found->is_from_one_source && chosen != SIZE_MAX &&
                                file_image(state->file, chosen)->image.kind == IMAGE_CUBIN &&
                                !choice_runs(state, image);
        state->digested[i] = !is_read           ? DIGEST_NONE
                             : is_only_compared ? DIGEST_SYMBOLS
                                                : DIGEST_WHOLE;
    }
}

/* An empty container that runs does not count, except in a vendor's library, where it shows that
 * the vendor built for this GPU. */
static bool runs_code(const struct check_state *state, const fatrt_verdict *verdict) {
    const struct image_digest *digest = digest_of(state, verdict->image);
    return verdict_runs(verdict) &&
           (state->is_vendor_library || !digest || digest->kernel_count || digest->variable_count ||
            fatrt_file_container(state->file, verdict->container)->is_relocatable);
}

static void count_outcomes(const struct check_state *state) {
    fatrt_check_info *info = &state->check->info;
    const fatrt_verdict *verdict = NULL;
    bool any_is_missing = false;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        info->native += verdict->outcome == FATRT_RUNS_NATIVE;
        info->jit += verdict->outcome == FATRT_RUNS_JIT;
        info->none += verdict->outcome == FATRT_RUNS_NOT;
        info->unknown += verdict->outcome == FATRT_RUNS_UNKNOWN;
        info->empty += verdict->is_empty;
        info->incomplete += verdict->missing_count > 0;
        info->runs_code |= runs_code(state, verdict);
        any_is_missing |= verdict_misses_code(verdict);
    }
    info->coverage = any_is_missing  ? (info->runs_code ? FATRT_COVERAGE_SOME : FATRT_COVERAGE_NONE)
                     : info->unknown ? FATRT_COVERAGE_UNKNOWN
                     : info->native || info->jit ? FATRT_COVERAGE_ALL
                     : info->none                ? FATRT_COVERAGE_NONE
                                                 : FATRT_COVERAGE_SKIPPED;
}

static void decide(const struct check_state *state) {
    fatrt_check_info *info = &state->check->info;
    fatrt_verdict *verdict = NULL;
    size_t unexplained = 0;
    size_t arch_specific = 0;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        bool is_unexplained = !verdict->evidence[0] && verdict_may_miss_code(verdict);
        info->on_purpose += verdict->evidence[0] != '\0';
        unexplained += is_unexplained;
        arch_specific += is_unexplained && verdict->outcome == FATRT_RUNS_NOT &&
                         evidence_is_arch_specific(state, verdict);
    }
    info->is_arch_specific = unexplained && arch_specific == unexplained;
    info->passes = state->options.strict ? info->coverage <= FATRT_COVERAGE_ALL : unexplained == 0;
}

static bool has_cubin_for_gpu(const struct check_state *state) {
    const fatrt_verdict *verdict = NULL;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        if (choice_of_driver(state, fatrt_file_container(state->file, verdict->container)) ==
                verdict->image &&
            fatrt_file_image(state->file, verdict->image)->kind == FATRT_IMAGE_CUBIN)
            return true;
    return false;
}

/* Where a vendor's library has cubins for the GPU, its PTX for other GPUs is not loaded. Where it
 * does not support the GPU, no driver will do. */
static void find_oldest_driver(const struct check_state *state) {
    bool ignores_ptx = state->is_vendor_library && has_cubin_for_gpu(state);
    const fatrt_verdict *verdict = NULL;
    struct driver_need oldest = {0};
    bool is_unsupported = state->is_vendor_library && !state->check->info.passes &&
                          !state->options.strict && !state->options.driver_version;
    for (size_t i = 0; !is_unsupported && (verdict = verdict_at(state->check, i)); i++) {
        const fatrt_container *container = fatrt_file_container(state->file, verdict->container);
        bool is_ptx = fatrt_file_image(state->file, verdict->image)->kind == FATRT_IMAGE_PTX;
        if (verdict->is_empty || (is_ptx && ignores_ptx) ||
            choice_of_driver(state, container) == SIZE_MAX)
            continue;
        struct driver_need need = driver_need_of(state, verdict->image);
        oldest = need.version > oldest.version ? need : oldest;
    }
    state->check->info.oldest_driver = oldest.version;
    state->check->info.driver_reason = check_keep_string(state->check, oldest.reason);
}

static bool toolkit_has_gpu(const struct check_state *state) {
    const fatrt_verdict *verdict = NULL;
    struct capability gpu = capability_of(state->gpu.number);
    uint32_t toolkit = 0;
    for (size_t i = 0; !toolkit && (verdict = verdict_at(state->check, i)); i++)
        toolkit = advice_toolkit_of(state, fatrt_file_container(state->file, verdict->container));
    return !toolkit || (toolkit >= gpu.first && (!gpu.last_toolkit || toolkit <= gpu.last_toolkit));
}

static bool run_check(struct check_state *state, bool is_optional) {
    fatrt_verdict *verdict = NULL;
    if (state->file->info.container_count)
        state->linkage = linkage_read(file_mapping(state->file));
    state->is_vendor_library = library_picks_its_kernels(
        linkage_name(&state->linkage, state->options.name), &state->check->out_of_memory);
    state->links_at_load = device_link_is_redone_at_load(state);
    if (state->is_vendor_library && !state->options.strict) /* the user's list did not build it */
        state->required = (struct requirement){0};
    choose_containers(state);
    find_known_need(state);
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        choose_images_to_read(state, verdict->container);
    if (state->check->verdicts.failed || !digests_read(state->file, state->digested))
        return false;
    bool is_skipped = is_optional && !toolkit_has_gpu(state);
    if (is_skipped)
        state->check->verdicts.size = 0;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        verdict_decide(state, verdict);
    if (!is_skipped && device_link_is_checked(state))
        device_link_add_verdicts(state);
    count_outcomes(state);
    evidence_gather(state);
    pruned_explain_verdicts(state);
    decide(state);
    find_oldest_driver(state);
    pruned_add_verdict(state);
    return !state->check->out_of_memory && !state->check->strings.failed &&
           !state->check->verdicts.failed;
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
    struct gpu gpu;
    if ((status = gpu_parse(options->gpu, &gpu)) != FATRT_OK)
        return status;
    state.gpu = gpu.target;
    state.required = gpu.required;
    state.options.jit_is_forced &= gpu.target.vendor == VENDOR_NVIDIA;
    state.lacks_required = calloc(file->info.container_count + 1, sizeof *state.lacks_required);
    state.check = calloc(1, sizeof *state.check);
    state.digested = calloc(file->info.image_count + 1, sizeof *state.digested);
    bool done =
        state.check && state.digested && state.lacks_required && run_check(&state, gpu.is_optional);
    blob_free(&state.linkage.device_links);
    free(state.lacks_required);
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
    string_set_free(&check->strings);
    blob_free(&check->verdicts);
    free(check);
}

const fatrt_check_info *fatrt_check_describe(const fatrt_check *check) {
    return check ? &check->info : NULL;
}

const fatrt_verdict *fatrt_check_verdict(const fatrt_check *check, size_t index) {
    return check ? verdict_at(check, index) : NULL;
}
