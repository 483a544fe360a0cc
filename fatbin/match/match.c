/* Chooses the image that runs on a GPU, and builds the message for when none does. */
#include "fatbin/match/match.h"

#include "fatbin/format/image_reader.h"
#include "fatbin/format/prune_record.h"

enum {
    FIRST_SM_OF_CUDA_13 = 75,
    OLDEST_TILE_GPU = 80,
    THOR = 110,
    THOR_IN_CUDA_12 = 101 /* despite its number, it is not of the family of sm_100 */
};

static uint32_t family_of(uint32_t sm) {
    return (sm == THOR_IN_CUDA_12 ? THOR : sm) / 10;
}

static bool runs_on_nvidia(const struct image *image, uint32_t sm) {
    const struct target *target = &image->target;
    if (image->kind == IMAGE_TILEIR) /* the bytecode is the same for every target */
        return sm >= OLDEST_TILE_GPU;
    if ((image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX) || !target_is_named(target))
        return false;
    if (target->suffix == 'a')
        return target->number == sm || (target->number == THOR_IN_CUDA_12 && sm == THOR);
    if (image->kind == IMAGE_PTX && !target->suffix)
        return target->number <= sm;
    return family_of(target->number) == family_of(sm) && target->number <= sm;
}

static bool runs_on_amd(const struct image *image, const struct target *gpu) {
    const struct target *target = &image->target;
    if (image->kind == IMAGE_SPIRV)
        return target_is_amd_spirv(target);
    const struct amd_processor *known = amd_processor_by_name(gpu->processor);
    bool covered = strcmp(target->processor, gpu->processor) == 0 ||
                   (known && known->generic && strcmp(target->processor, known->generic) == 0);
    return image->kind == IMAGE_CODE_OBJECT && target_is_named(target) && covered &&
           (target->xnack == FEATURE_ANY || target->xnack == gpu->xnack) &&
           (target->sramecc == FEATURE_ANY || target->sramecc == gpu->sramecc);
}

bool image_runs_on(const struct image *image, const struct target *gpu) {
    if (image->target.vendor != gpu->vendor)
        return false;
    return gpu->vendor == VENDOR_NVIDIA ? runs_on_nvidia(image, gpu->number)
                                        : runs_on_amd(image, gpu);
}

static uint64_t preference(const struct image *image) {
    const struct target *target = &image->target;
    uint64_t tier = image->kind == IMAGE_TILEIR             ? 0
                    : image_is_compiled_at_load(image)      ? 1
                    : strstr(target->processor, "-generic") ? 2
                                                            : 3;
    unsigned specificity = (target->suffix == 'a' ? 2U : target->suffix == 'f') +
                           (target->xnack != FEATURE_ANY) + (target->sramecc != FEATURE_ANY);
    return tier << 40 | (uint64_t)target->number << 2 | specificity;
}

bool image_is_preferred(const struct image *image, const struct image *other) {
    return preference(image) > preference(other);
}

bool match_choose(struct span code, const struct target *gpu, struct image *chosen) {
    struct image_reader reader = images_read(code);
    struct text ignored;
    text_clear(&ignored);
    bool found = false;
    for (struct image image; images_next(&reader, &image, &ignored);)
        if (image_runs_on(&image, gpu) && (!found || image_is_preferred(&image, chosen))) {
            *chosen = image;
            found = true;
        }
    return found;
}

bool match_choose_for_hip(struct span code, const struct target *gpu, struct image *chosen) {
    struct image_reader reader = images_read(code);
    struct text ignored;
    text_clear(&ignored);
    return match_choose(code, gpu, chosen) ||
           (images_next(&reader, chosen, &ignored) && chosen->kind == IMAGE_COMPRESSED_BUNDLE);
}

void match_remedy(const struct target *gpu, struct text *out) {
    if (gpu->vendor == VENDOR_NVIDIA)
        text_add(out, "Add -gencode arch=compute_%u,code=sm_%u%s.", gpu->number, gpu->number,
                 gpu->number < FIRST_SM_OF_CUDA_13 ? ", with a toolkit before CUDA 13" : "");
    else
        text_add(out, "Add --offload-arch=%s.", gpu->processor);
}

bool image_runs_once_linked(const struct image *image, const struct target *gpu) {
    struct image linked = {.kind = image->kind == IMAGE_LTOIR            ? IMAGE_PTX
                                   : target_is_amd_spirv(&image->target) ? IMAGE_SPIRV
                                                                         : IMAGE_CODE_OBJECT,
                           .target = image->target};
    return (image->kind == IMAGE_LTOIR || image->kind == IMAGE_BITCODE) &&
           image_runs_on(&linked, gpu);
}

void match_link_remedy(const struct target *gpu, struct text *out) {
    text_add(out, "Link it first, with %s.",
             gpu->vendor == VENDOR_NVIDIA ? "nvcc -dlink -dlto or nvJitLink"
                                          : "hipcc -fgpu-rdc --hip-link");
}

struct span match_find_pruning(struct span code, const struct target *gpu) {
    struct image_reader reader = images_read(code);
    struct text ignored;
    text_clear(&ignored);
    for (struct image image; images_next(&reader, &image, &ignored);) {
        struct span list = prune_record_list(image.record, PRUNED_DROPPED);
        for (struct image dropped; prune_list_next(&list, &dropped);)
            if (image_runs_on(&dropped, gpu))
                return image.record;
    }
    return (struct span){0};
}

void match_name_pruning(struct span record, struct text *out) {
    struct span list = prune_record_list(record, PRUNED_FOR);
    const char *separator = " for ";
    text_add(out, "pruned");
    for (struct image gpu; prune_list_next(&list, &gpu); separator = ", ")
        text_add(out, "%s%s", separator, target_name(&gpu.target).chars);
}

void match_prune_remedy(const struct target *gpu, struct text *out) {
    text_add(out, "Use the file from before it was pruned, or prune that with --gpu %s too.",
             target_name(gpu).chars);
}

void match_list_images(struct span code, enum vendor vendor, struct text *out) {
    enum {
        MAX_LISTED = 24
    };
    struct image_reader reader = images_read(code);
    size_t count = 0;
    bool lacks_ptx = vendor == VENDOR_NVIDIA;
    struct span record = {0};
    for (struct image image; images_next(&reader, &image, out);) {
        record = image.record.size ? image.record : record;
        lacks_ptx = lacks_ptx && image.kind != IMAGE_PTX;
        if (image.kind != IMAGE_HOST && count++ < MAX_LISTED) {
            text_add(out, "%s", count > 1 ? ", " : "");
            image_name(&image, out);
        }
    }
    if (count > MAX_LISTED)
        text_add(out, ", %zu more", count - MAX_LISTED);
    text_add(out, "%s", lacks_ptx ? " and no PTX" : "");
    if (record.size) {
        text_add(out, "%s(", count ? " " : "no image ");
        match_name_pruning(record, out);
        text_add(out, ")");
    }
}

void match_explain_none(struct span code, const struct target *gpu, struct text *out) {
    text_add(out, "it has ");
    match_list_images(code, gpu->vendor, out);
    text_add(out, ".\n");
    struct image_reader reader = images_read(code);
    for (struct image image; images_next(&reader, &image, out);)
        if (image_runs_once_linked(&image, gpu)) {
            match_link_remedy(gpu, out);
            return;
        }
    (match_find_pruning(code, gpu).size ? match_prune_remedy : match_remedy)(gpu, out);
}
