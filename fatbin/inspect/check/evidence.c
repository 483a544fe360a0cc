/* Looks for evidence that the code which a GPU cannot run was left out on purpose. */
#include "fatbin/format/prune_record.h"
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/symbols/symbols.h"

#define VENDOR_LIBRARY "this library of the GPU's vendor picks its kernels at run time"
#define ARCH_SPECIFIC "it is built only for architecture-specific targets"
#define OWN_LIST "other code of the file is built as asked, so this source has its own targets"
#define FOR_A_LINKER "it is a library for a compiler or a linker, and is never loaded"
#define LINKED_AT_RUN_TIME "the program keeps it in its data, to link it at run time"
#define PROFILER "only a profiler loads its kernels"
#define ONE_SOURCE "one source was compiled for each target, so its own #if leaves them out"

/* A library may hold a few kernels that happen to run on a GPU which it does not support. The
 * containers that nvcc built for a list of targets show which GPUs it does support. */
static bool vendor_supports_gpu(const struct check_state *state) {
    const fatrt_verdict *verdict = NULL;
    bool has_list = false;
    for (size_t i = 0; state->is_vendor_library && (verdict = verdict_at(state->check, i)); i++) {
        const struct found_container *container = container_of(state, verdict);
        if (container->is_program_data || container->info.image_count == 1)
            continue;
        if (verdict_runs(verdict))
            return true;
        has_list |= !verdict->is_empty;
    }
    return state->is_vendor_library && !has_list;
}

struct plain_targets {
    bool has_cubin, in_cubin, in_other;
};

static void note_target(struct plain_targets *plain, const struct image *image) {
    bool is_cubin = image->kind == IMAGE_CUBIN;
    plain->has_cubin |= is_cubin;
    *(is_cubin ? &plain->in_cubin : &plain->in_other) |= !image->target.suffix;
}

/* nvcc -arch=sm_90a adds PTX for plain compute_90, so PTX counts only where there is no cubin. The
 * images that pruning has dropped count too. */
static bool is_arch_specific(const struct check_state *state, const fatrt_verdict *verdict) {
    const struct found_container *container = container_of(state, verdict);
    struct span dropped = prune_record_list(container->record, PRUNED_DROPPED);
    struct plain_targets plain = {0};
    struct image image;
    if (pruned_list_runs(state, dropped))
        return false;
    for (size_t i = container->info.first_image; i < end_of_images(&container->info); i++) {
        image = image_at(state, i);
        note_target(&plain, &image);
    }
    while (prune_list_next(&dropped, &image))
        note_target(&plain, &image);
    return plain.has_cubin ? !plain.in_cubin : !plain.in_other;
}

/* Whether the images that have more kernels than the one that runs are all architecture-specific.
 */
static bool extra_kernels_are_arch_specific(const struct check_state *state,
                                            const fatrt_verdict *verdict) {
    const fatrt_container *container = &container_of(state, verdict)->info;
    const struct image_digest *chosen = digest_of(state, verdict->image);
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image_digest *other = digest_of(state, i);
        if (other && other->kernel_hash != chosen->kernel_hash &&
            (!image_at(state, i).target.suffix ||
             other->kernel_count < chosen->kernel_count + verdict->missing_count))
            return false;
    }
    return true;
}

/* If an image matches this GPU and still does not run, that was not on purpose. */
bool evidence_is_arch_specific(const struct check_state *state, const fatrt_verdict *verdict) {
    const fatrt_container *container = &container_of(state, verdict)->info;
    return choice_of_driver(state, container) == SIZE_MAX && !state->options.jit_is_forced &&
           is_arch_specific(state, verdict) &&
           symbols_are_readable(&file_image(state->file, verdict->image)->image);
}

/* A build gives a target with a suffix to the sources that need it, and no PTX for later GPUs. */
static bool has_own_list(const struct check_state *state, const fatrt_verdict *verdict) {
    return state->lacks_required[verdict->container] &&
           (state->required.suffix || is_arch_specific(state, verdict));
}

static const char *evidence_in_container(const struct check_state *state,
                                         const fatrt_verdict *verdict) {
    if (verdict_runs(verdict))
        return container_of(state, verdict)->is_from_one_source  ? ONE_SOURCE
               : extra_kernels_are_arch_specific(state, verdict) ? ARCH_SPECIFIC
                                                                 : "";
    return evidence_is_arch_specific(state, verdict) ? ARCH_SPECIFIC
           : has_own_list(state, verdict)            ? OWN_LIST
                                                     : "";
}

/* Bitcode in a file of its own, such as libdevice; or a fatbin that is named as a library, and has
 * only code that needs a link. */
static bool is_for_a_linker(const struct check_state *state) {
    bool is_library = !state->linkage.is_linked && !state->linkage.is_link_input &&
                      after_prefix(linkage_name(&state->linkage, state->options.name), "lib");
    const struct found_image *found = NULL;
    for (size_t i = 0; is_library && (found = file_image(state->file, i)); i++)
        is_library = found->image.kind == IMAGE_LTOIR || found->image.kind == IMAGE_TILEIR ||
                     (digest_of(state, i) && digest_of(state, i)->flaw == FLAW_UNLINKED);
    return is_library || image_kind_of(state->file->mapping.bytes) == IMAGE_BITCODE;
}

/* Evidence that holds even if none of the file's code runs, or null. */
static const char *evidence_for_file(const struct check_state *state) {
    static const char *const profilers[] = {"libcupti", "libnvperf_", "libcheckpoint"};
    if (is_for_a_linker(state))
        return FOR_A_LINKER;
    return state->is_vendor_library && !vendor_supports_gpu(state) &&
                   span_starts_with_any(
                       span_of_string(linkage_name(&state->linkage, state->options.name)),
                       profilers, COUNT_OF(profilers))
               ? PROFILER
               : evidence_of_per_gpu_file(state->file);
}

/* A library may avoid its PTX, but not its cubins for this GPU. */
static bool cubin_is_too_new(const struct check_state *state, const fatrt_verdict *verdict) {
    return state->options.driver_version &&
           choice_of_driver(state, &container_of(state, verdict)->info) == verdict->image &&
           file_image(state->file, verdict->image)->image.kind == IMAGE_CUBIN &&
           driver_need_of(state, verdict->image).version > state->options.driver_version;
}

void evidence_gather(const struct check_state *state) {
    const char *for_file = evidence_for_file(state);
    fatrt_verdict *verdict = NULL;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        if (verdict->outcome == FATRT_RUNS_NOT && container_of(state, verdict)->is_program_data &&
            has_linkable_image(state, &container_of(state, verdict)->info))
            verdict->evidence = LINKED_AT_RUN_TIME;
    if (!for_file && state->check->info.coverage != FATRT_COVERAGE_SOME)
        return;
    bool is_supported = !for_file && vendor_supports_gpu(state);
    if (is_supported)
        for_file = VENDOR_LIBRARY;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++)
        if ((verdict_misses_code(verdict) ||
             (for_file && verdict->outcome == FATRT_RUNS_UNKNOWN)) &&
            !verdict->is_damaged && !verdict->evidence[0] &&
            !(is_supported && cubin_is_too_new(state, verdict)))
            verdict->evidence = for_file ? for_file : evidence_in_container(state, verdict);
    if (!for_file)
        variants_find_evidence(state);
}
