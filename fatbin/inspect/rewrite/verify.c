/* Reads a pruned file back, and compares what each GPU would load from it with what it would have
 * loaded before. */
#include "fatbin/inspect/image_contents.h"
#include "fatbin/inspect/rewrite/prune_state.h"
#include "util/order.h"

#include <inttypes.h>

enum {
    HIP_WITH_COMPRESSION = 603,
    HIP_WITH_VERSION_3 = 604,
    STEP = 1 << 20
};

struct placed {
    uint64_t offset;
    size_t index;
};

struct verifier {
    fatrt_prune *prune;
    const fatrt_file *result;
    struct blob placed; /* the result's containers, by offset */
    fatrt_reader *old_reader, *new_reader;
};

static bool differs(const struct verifier *verifier, size_t container, const char *what) {
    return prune_fail(verifier->prune, FATRT_ERROR_INVALID_IMAGE,
                      "the result failed its verification: the container at offset %" PRIu64 " %s",
                      fatrt_file_container(verifier->prune->file, container)->offset, what);
}

/* What has become of a container, or null if it has no image left. */
static const fatrt_container *successor_of(const struct verifier *verifier, size_t container) {
    uint64_t offset = verifier->prune->containers[container].result_at;
    const struct placed *found =
        blob_item(&verifier->placed, count_up_to(&verifier->placed, sizeof *found, offset) - 1,
                  sizeof *found);
    return found && found->offset == offset ? fatrt_file_container(verifier->result, found->index)
                                            : NULL;
}

/* Its index in the result, or SIZE_MAX. */
static size_t successor_of_image(const struct verifier *verifier, size_t image) {
    const fatrt_prune *prune = verifier->prune;
    size_t container = fatrt_file_image(prune->file, image)->container;
    const fatrt_container *successor = successor_of(verifier, container);
    size_t index = prune->containers[container].is_changed
                       ? prune->images[image].new_index
                       : image - fatrt_file_container(prune->file, container)->first_image;
    return prune->images[image].is_kept && successor && index < successor->image_count
               ? successor->first_image + index
               : SIZE_MAX;
}

static bool are_stored_alike(const struct found_image *old, const struct found_image *new) {
    struct span before = old->image.payload;
    struct span after = new->image.payload;
    bool are_alike = before.size && before.size == after.size &&
                     old->image.compression == new->image.compression &&
                     old->image.size == new->image.size &&
                     old->image.part.offset == new->image.part.offset;
    for (size_t at = 0; are_alike && at < before.size; at += STEP) {
        struct span part = span_at_most(span_from(before, at), STEP);
        are_alike = span_equals(part, span_slice(after, at, part.size));
        mapped_file_advance(old->mapping, part.size);
        mapped_file_advance(new->mapping, part.size);
    }
    return are_alike;
}

/* An image that is not compressed is padded with zeros. */
static bool has_same_code(const struct verifier *verifier, size_t old_index, size_t new_index) {
    const struct found_image *old = file_image(verifier->prune->file, old_index);
    const struct found_image *new = file_image(verifier->result, new_index);
    struct image before;
    struct image after;
    struct text ignored;
    text_clear(&ignored);
    if (!new || old->image.kind != new->image.kind ||
        old->image.target.number != new->image.target.number)
        return false;
    if (are_stored_alike(old, new))
        return true;
    if (!reader_load(verifier->old_reader, old_index, &before, &ignored) ||
        !reader_load(verifier->new_reader, new_index, &after, &ignored))
        return false;
    size_t common = smaller(before.payload.size, after.payload.size);
    return span_equals(span_at_most(before.payload, common), span_at_most(after.payload, common)) &&
           span_is_zero(span_from(before.payload, common)) &&
           span_is_zero(span_from(after.payload, common));
}

static bool verify_images(const struct verifier *verifier) {
    const fatrt_prune *prune = verifier->prune;
    const fatrt_image *image = NULL;
    for (size_t i = 0; (image = fatrt_file_image(prune->file, i)); i++)
        if (prune->images[i].is_kept && prune->containers[image->container].room &&
            image->kind != FATRT_IMAGE_HOST &&
            !has_same_code(verifier, i, successor_of_image(verifier, i)))
            return differs(verifier, image->container, "has lost or changed an image");
    return true;
}

static bool is_compiled_from(const struct verifier *verifier, const fatrt_verdict *before,
                             const fatrt_verdict *after) {
    const struct image_digest *ptx = file_image(verifier->prune->file, before->image)->digest;
    const struct image_digest *cubin = file_image(verifier->result, after->image)->digest;
    return after->outcome == FATRT_RUNS_NATIVE &&
           (!ptx || !cubin || ptx->kernel_hash == cubin->kernel_hash);
}

static bool verify_choices(const struct verifier *verifier, const struct pruned_gpu *gpu,
                           const fatrt_verdict *const *verdicts) {
    const fatrt_prune *prune = verifier->prune;
    for (size_t i = 0; i < prune->file->info.container_count; i++) {
        const fatrt_verdict *before = gpu->verdicts[i];
        const fatrt_container *successor = successor_of(verifier, i);
        const fatrt_verdict *after =
            successor
                ? verdicts[fatrt_file_image(verifier->result, successor->first_image)->container]
                : NULL;
        if (!before || !prune->containers[i].room ||
            (!verdict_runs(before) && !(after && verdict_runs(after))))
            continue;
        bool is_same = after && verdict_runs(before) &&
                       (prune->containers[i].compiled && prune->images[before->image].is_compiled &&
                                before->outcome == FATRT_RUNS_JIT
                            ? is_compiled_from(verifier, before, after)
                            : after->outcome == before->outcome &&
                                  after->image == successor_of_image(verifier, before->image));
        if (!is_same)
            return differs(verifier, i, "would give a GPU other code");
    }
    return true;
}

static void note_driver(fatrt_prune *prune, const fatrt_check *check) {
    if (check && check->info.oldest_driver > prune->info.oldest_driver) {
        prune->info.oldest_driver = check->info.oldest_driver;
        prune->info.driver_reason = string_set_add(&prune->strings, check->info.driver_reason);
    }
}

static bool verify_gpu(const struct verifier *verifier, const struct pruned_gpu *gpu) {
    fatrt_prune *prune = verifier->prune;
    struct pruned_gpu after = {.gpu = gpu->gpu};
    bool is_same = prune_check_gpu(prune, verifier->result, &after) &&
                   verify_choices(verifier, gpu, after.verdicts) &&
                   ((after.check->info.coverage == gpu->check->info.coverage &&
                     after.check->info.passes == gpu->check->info.passes) ||
                    prune_fail(prune, FATRT_ERROR_INVALID_IMAGE,
                               "the result failed its verification: its verdict for %s differs",
                               target_name(&gpu->gpu.target).chars));
    note_driver(prune, after.check);
    pruned_gpu_free(&after);
    return is_same;
}

/* With no GPU given, the driver is the one for the oldest GPU that the file has code for. */
static bool find_needs(fatrt_prune *prune, const fatrt_file *result) {
    const struct found_container *container = NULL;
    struct pruned_gpu oldest = {.gpu.target = target_sm(0, 0)};
    for (size_t i = 0; (container = file_container(result, i)); i++) {
        for (size_t k = container->info.first_image; k < end_of_images(&container->info); k++) {
            uint32_t number = capability_of(file_image(result, k)->image.target.number).number;
            if (number && (!oldest.gpu.target.number || number < oldest.gpu.target.number))
                oldest.gpu.target.number = number;
        }
        if (container->compressed.kind == IMAGE_COMPRESSED_BUNDLE)
            prune->info.oldest_hip =
                (uint32_t)larger(prune->info.oldest_hip, container->compressed.version_major > 2
                                                             ? HIP_WITH_VERSION_3
                                                             : HIP_WITH_COMPRESSION);
    }
    if (prune->gpu_count || !oldest.gpu.target.number)
        return true;
    bool is_checked = prune_check_gpu(prune, result, &oldest);
    note_driver(prune, oldest.check);
    pruned_gpu_free(&oldest);
    return is_checked;
}

bool verify_result(fatrt_prune *prune, const fatrt_file *result) {
    struct verifier verifier = {.prune = prune, .result = result};
    const fatrt_problem *problem = fatrt_file_problem(result, 0);
    const fatrt_container *container = NULL;
    if (problem)
        return prune_fail(prune, FATRT_ERROR_INVALID_IMAGE,
                          "the result failed its verification: %s", problem->message);
    for (size_t i = 0; (container = fatrt_file_container(result, i)); i++)
        blob_append(&verifier.placed, SPAN_OF(&((struct placed){container->offset, i})));
    sort_by_first_u64(&verifier.placed, sizeof(struct placed));
    bool is_same = (!verifier.placed.failed &&
                    fatrt_reader_open(prune->file, &verifier.old_reader) == FATRT_OK &&
                    fatrt_reader_open(result, &verifier.new_reader) == FATRT_OK) ||
                   prune_lacks_memory(prune);
    is_same = is_same && members_verify(prune, result) && verify_images(&verifier);
    fatrt_reader_close(verifier.old_reader);
    fatrt_reader_close(verifier.new_reader);
    for (size_t i = 0; is_same && i < prune->gpu_count; i++)
        is_same = verify_gpu(&verifier, &prune->gpus[i]);
    blob_free(&verifier.placed);
    return is_same && find_needs(prune, result);
}
