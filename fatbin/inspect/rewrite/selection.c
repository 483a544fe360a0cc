/* Decides which images a pruned file keeps. */
#include "fatbin/format/host_sections.h"
#include "fatbin/inspect/rewrite/prune_state.h"

/* Whether the GPU runs some of the file's code, now or after a link. */
static bool has_code_for(const fatrt_prune *prune, const struct pruned_gpu *gpu) {
    struct check_state state = {.file = prune->file, .gpu = gpu->gpu.target};
    const fatrt_container *container = NULL;
    for (size_t i = 0; (container = fatrt_file_container(prune->file, i)); i++)
        if (gpu->verdicts[i] && has_linkable_image(&state, container))
            return true;
    return gpu->check->info.runs_code;
}

/* A vendor's code is left whole unless one of its GPUs has a use for some. */
static void find_matches(fatrt_prune *prune) {
    bool has_match[VENDOR_AMD + 1] = {0};
    bool misses_code = false;
    for (size_t i = 0; i < prune->gpu_count; i++)
        has_match[prune->gpus[i].gpu.target.vendor] |= has_code_for(prune, &prune->gpus[i]);
    for (size_t i = 0; i < prune->gpu_count; i++) {
        struct pruned_gpu *gpu = &prune->gpus[i];
        const fatrt_check_info *info = &gpu->check->info;
        gpu->has_match = has_match[gpu->gpu.target.vendor];
        if (info->none == info->empty || has_code_for(prune, gpu) ||
            image_kind_of(prune->file->mapping.bytes) == IMAGE_BITCODE) /* it names no GPU */
            continue;
        misses_code = true;
        if (has_match[VENDOR_NVIDIA] || has_match[VENDOR_AMD])
            prune_add_note(prune, "it has no code for %s", target_name(&gpu->gpu.target).chars);
    }
    if (misses_code && !has_match[VENDOR_NVIDIA] && !has_match[VENDOR_AMD])
        prune->info.outcome = FATRT_PRUNE_NO_MATCH;
}

/* Where a device link has no image for the GPU, the driver links the relocatable code again. */
static bool device_links_run(const fatrt_prune *prune, const struct pruned_gpu *gpu) {
    const fatrt_container *container = NULL;
    size_t count = 0;
    bool runs = false;
    for (size_t i = 0; (container = fatrt_file_container(prune->file, i)); i++) {
        const fatrt_verdict *verdict = gpu->verdicts[i];
        if (!linkage_has_device_link_at(&prune->linkage, container->offset))
            continue;
        if (!verdict || (verdict->outcome != FATRT_RUNS_NATIVE && !verdict->is_empty))
            return false;
        runs |= !verdict->is_empty;
        count++;
    }
    return runs && count == prune->linkage.device_links.size / sizeof(uint64_t);
}

static bool is_unused_copy(const fatrt_prune *prune, const struct pruned_gpu *gpu,
                           size_t container) {
    return gpu->has_device_link && !gpu->verdicts[container] &&
           prune->containers[container].is_movable &&
           strcmp(fatrt_file_container(prune->file, container)->section,
                  CUDA_RELOCATABLE_SECTION) == 0;
}

static bool keep(fatrt_prune *prune, size_t image) {
    if (image != SIZE_MAX)
        prune->images[image].is_kept = true;
    return image != SIZE_MAX;
}

/* An AMD GPU whose name leaves a feature out may have it either way. */
static bool keep_choices(fatrt_prune *prune, struct check_state *state, const struct target *gpu,
                         const fatrt_container *container) {
    bool keeps_any = false;
    for (unsigned setting = 0; setting < (gpu->vendor == VENDOR_AMD ? 4 : 1); setting++) {
        state->gpu = *gpu;
        state->gpu.xnack = gpu->xnack ? gpu->xnack : setting & 1 ? FEATURE_ON : FEATURE_OFF;
        state->gpu.sramecc = gpu->sramecc ? gpu->sramecc : setting & 2 ? FEATURE_ON : FEATURE_OFF;
        keeps_any |= keep(prune, choice_of_driver(state, container));
        keeps_any |= keep(prune, choice_of_linker(state, container));
    }
    return keeps_any;
}

/* What a container is to one GPU. */
enum use {
    USE_NONE,        /* it has nothing that the GPU misses, or lacks it on purpose */
    USE_UNEXPLAINED, /* it has nothing for the GPU, and `fatrt check` fails for that */
    USE_SOME,
    USE_ALL /* it is not known which of its images are needed */
};

static enum use select_for_gpu(fatrt_prune *prune, struct check_state *state,
                               const struct pruned_gpu *gpu, size_t index) {
    const fatrt_container *container = fatrt_file_container(prune->file, index);
    const fatrt_verdict *verdict = gpu->verdicts[index];
    bool is_link = linkage_has_device_link_at(&prune->linkage, container->offset);
    state->gpu = gpu->gpu.target;
    if (gpu->gpu.required.ptx)
        keep(prune, choice_of_kind(state, container, IMAGE_PTX));
    if (is_unused_copy(prune, gpu, index))
        return USE_NONE;
    /* A relocatable container that fails in a linked file shows what its device link has lost. */
    if (verdict
            ? verdict->outcome == FATRT_RUNS_UNKNOWN ||
                  (prune->linkage.is_linked && container->is_relocatable &&
                   !file_container(prune->file, index)->is_program_data && !verdict_runs(verdict))
            : is_link)
        return USE_ALL;
    bool keeps_any = keep_choices(prune, state, &gpu->gpu.target, container);
    if (verdict && verdict_runs(verdict))
        keeps_any |= keep(prune, verdict->image);
    if (keeps_any)
        return USE_SOME;
    return verdict && verdict_misses_code(verdict) && !verdict->evidence[0] ? USE_UNEXPLAINED
                                                                            : USE_NONE;
}

/* It is not known how the driver picks among several entries of Tile IR. */
static void keep_other_kinds(fatrt_prune *prune, const fatrt_container *container, bool is_whole) {
    bool keeps_tile_ir = false;
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        keeps_tile_ir |=
            prune->images[i].is_kept && file_image(prune->file, i)->image.kind == IMAGE_TILEIR;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(prune->file, i)->image;
        prune->images[i].is_kept |= is_whole || image->kind == IMAGE_UNKNOWN ||
                                    image->kind == IMAGE_HOST || !target_is_named(&image->target) ||
                                    (image->kind == IMAGE_TILEIR && keeps_tile_ir) ||
                                    (prune->options.keep_ptx && image_is_compiled_at_load(image));
    }
}

static void choose_ptx_to_compile(fatrt_prune *prune, size_t index) {
    bool keeps_ptx = prune->options.keep_ptx || !prune->containers[index].room;
    for (size_t i = 0; i < prune->gpu_count; i++)
        keeps_ptx |= prune->gpus[i].gpu.required.ptx;
    for (size_t i = 0; prune->options.ptxas && i < prune->gpu_count; i++) {
        const fatrt_verdict *verdict = prune->gpus[i].verdicts[index];
        if (verdict && verdict->outcome == FATRT_RUNS_JIT &&
            file_image(prune->file, verdict->image)->image.kind == IMAGE_PTX)
            prune->images[verdict->image] =
                (struct image_plan){.is_kept = keeps_ptx, .is_compiled = true};
    }
}

struct left_whole {
    size_t unexplained; /* containers */
    size_t unwritable;  /* images that would have been dropped or compiled */
};

static void select_in_container(fatrt_prune *prune, struct check_state *state, size_t index,
                                struct left_whole *left) {
    const fatrt_container *container = fatrt_file_container(prune->file, index);
    enum vendor vendor = container_vendor(prune->file, index);
    unsigned uses = 0;
    for (size_t i = 0; i < prune->gpu_count; i++)
        if (prune->gpus[i].has_match && prune->gpus[i].gpu.target.vendor == vendor)
            uses |= 1U << select_for_gpu(prune, state, &prune->gpus[i], index);
    bool is_unexplained = uses == 1U << USE_UNEXPLAINED;
    left->unexplained += is_unexplained;
    keep_other_kinds(prune, container, !uses || is_unexplained || uses & 1U << USE_ALL);
    choose_ptx_to_compile(prune, index);
    for (size_t i = container->first_image;
         !prune->containers[index].room && i < end_of_images(container); i++) {
        left->unwritable += !prune->images[i].is_kept || prune->images[i].is_compiled;
        prune->images[i].is_kept = true;
    }
}

bool selection_make(fatrt_prune *prune) {
    struct left_whole left = {0};
    for (size_t i = 0; i < prune->gpu_count; i++) {
        if (!prune_check_gpu(prune, prune->file, &prune->gpus[i]))
            return false;
        prune->gpus[i].has_device_link = device_links_run(prune, &prune->gpus[i]);
    }
    find_matches(prune);
    struct check_state state = {.file = prune->file};
    for (size_t i = 0; i < prune->file->info.container_count; i++)
        select_in_container(prune, &state, i, &left);
    if (left.unexplained)
        prune_add_note(
            prune,
            "%zu container%s with nothing for these GPUs stayed whole; fatrt check lists "
            "the kernels that they lack",
            left.unexplained, plural(left.unexplained));
    if (left.unwritable)
        prune_add_note(prune,
                       "%zu image%s stayed unchanged, outside any container that fatrt can rewrite",
                       left.unwritable, plural(left.unwritable));
    return true;
}
