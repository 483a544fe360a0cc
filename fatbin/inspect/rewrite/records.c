/* Makes the prune records, from which a check of the result learns what a check of the whole file
 * would have said. */
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/rewrite/prune_state.h"
#include "util/order.h"

struct losses {
    uint64_t stored_size;
    size_t count;
    bool keeps_code;
};

static struct losses losses_of(const fatrt_prune *prune, size_t index) {
    const fatrt_container *container = fatrt_file_container(prune->file, index);
    struct losses losses = {0};
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const fatrt_image *image = fatrt_file_image(prune->file, i);
        const struct image_plan *plan = &prune->images[i];
        losses.keeps_code |=
            (plan->is_kept || plan->is_compiled) && image->kind != FATRT_IMAGE_HOST;
        losses.count += !plan->is_kept;
        losses.stored_size +=
            plan->is_kept || plan->is_compiled
                ? 0
                : larger(image->stored_size,
                         image->is_concatenated ? 0 : file_image(prune->file, i)->image.entry.size);
    }
    return losses;
}

/* A file that was pruned before is now for the GPUs that both prunings had. */
static void add_gpus(const fatrt_prune *prune, struct span earlier, enum vendor vendor,
                     struct prune_lists *record) {
    struct span list = prune_record_list(earlier, PRUNED_FOR);
    for (size_t i = 0; i < prune->gpu_count; i++) {
        const struct target *gpu = &prune->gpus[i].gpu.target;
        if (prune->gpus[i].has_match && (!vendor || gpu->vendor == vendor) &&
            (!earlier.size || prune_list_has(list, gpu)))
            prune_lists_add_gpu(record, PRUNED_FOR, gpu);
    }
}

static void add_lost_images(const fatrt_prune *prune, size_t index, enum prune_field field,
                            struct prune_lists *record) {
    const struct found_container *container = file_container(prune->file, index);
    prune_lists_add(record, field, prune_record_list(container->record, PRUNED_DROPPED));
    for (size_t i = container->info.first_image; i < end_of_images(&container->info); i++)
        if (!prune->images[i].is_kept)
            prune_lists_add_image(record, field, &file_image(prune->file, i)->image);
}

/* Returns whether the file's record must tell of this container. */
static bool add_verdicts(fatrt_prune *prune, size_t index, bool keeps_code,
                         struct prune_lists *of_file) {
    bool is_missed = false;
    for (size_t i = 0; i < prune->gpu_count; i++) {
        const fatrt_verdict *verdict = prune->gpus[i].verdicts[index];
        const struct target *gpu = &prune->gpus[i].gpu.target;
        if (!verdict || !verdict_misses_code(verdict))
            continue;
        if (!keeps_code || verdict_runs(verdict)) {
            prune_lists_add_gpu(of_file, verdict->evidence[0] ? PRUNED_LACKING : PRUNED_MISSING,
                                gpu);
            is_missed = true;
        } else if (verdict->evidence[0]) {
            prune_lists_add_gpu(&prune->containers[index].record, PRUNED_INTENDED, gpu);
        }
    }
    return is_missed;
}

/* A record lies in an entry's header or a host entry. In the program's own data, where no tool
 * expects another container, it can also follow one that has no entry left. */
static bool can_hold(const fatrt_prune *prune, size_t index, size_t record_size) {
    const struct container_plan *plan = &prune->containers[index];
    const struct found_container *container = file_container(prune->file, index);
    struct losses losses = losses_of(prune, index);
    return plan->room && (plan->is_movable || losses.stored_size > record_size) &&
           (losses.keeps_code || container->is_program_data ||
            container_vendor(prune->file, index) == VENDOR_AMD);
}

/* One that changes anyway, if there is one. SIZE_MAX if none can. */
static size_t choose_holder(const fatrt_prune *prune, const struct prune_lists *of_file) {
    struct blob text = {0};
    size_t holder = SIZE_MAX;
    prune_lists_write(of_file, &text);
    for (size_t i = 0; i < prune->file->info.container_count; i++) {
        bool changes = losses_of(prune, i).count;
        if ((holder == SIZE_MAX || changes) && can_hold(prune, i, 2 * text.size))
            holder = i;
        if (holder == i && changes)
            break;
    }
    blob_free(&text);
    return holder;
}

static void keep_missed_containers(fatrt_prune *prune) {
    const fatrt_container *container = NULL;
    for (size_t i = 0; (container = fatrt_file_container(prune->file, i)); i++)
        for (size_t k = container->first_image;
             prune->containers[i].is_missed && k < end_of_images(container); k++)
            prune->images[k].is_kept = true;
    prune_add_note(prune, "the containers for other GPUs stayed whole, since no other has room to "
                          "record their loss");
}

static void store_record_of_file(fatrt_prune *prune, struct prune_lists *of_file) {
    const struct span *earlier = NULL;
    bool is_needed = false;
    for (enum prune_field field = PRUNED_EMPTIED; field < PRUNE_FIELD_COUNT; field++) {
        for (size_t i = 0; (earlier = file_record(prune->file, i)); i++)
            prune_lists_add(of_file, field, prune_record_list(*earlier, field));
        is_needed |= of_file->lists[field].size || of_file->lists[field].failed;
    }
    earlier = file_record(prune->file, 0);
    add_gpus(prune, earlier ? *earlier : (struct span){0}, VENDOR_OTHER, of_file);
    size_t holder = is_needed ? choose_holder(prune, of_file) : SIZE_MAX;
    if (holder == SIZE_MAX) {
        if (is_needed)
            keep_missed_containers(prune);
        return;
    }
    struct container_plan *plan = &prune->containers[holder];
    plan->holds_record = true;
    for (enum prune_field field = 0; field < PRUNE_FIELD_COUNT; field++) {
        prune_lists_add(&plan->record, field, blob_span(&of_file->lists[field]));
        plan->record.lists[field].failed |= of_file->lists[field].failed;
    }
}

/* A container that is only recompressed, or only holds the file's record, keeps what its own
 * record said. */
static void copy_earlier_record(struct span earlier, bool has_losses, struct prune_lists *record) {
    for (enum prune_field field = has_losses ? PRUNED_DROPPED : PRUNED_FOR;
         field < PRUNE_FIELD_COUNT; field++)
        prune_lists_add(record, field, prune_record_list(earlier, field));
}

void records_make(fatrt_prune *prune) {
    struct prune_lists of_file = {0};
    bool is_any_missed = false;
    for (size_t i = 0; i < prune->file->info.container_count; i++) {
        struct container_plan *plan = &prune->containers[i];
        struct span earlier = file_container(prune->file, i)->record;
        struct losses losses = losses_of(prune, i);
        copy_earlier_record(earlier, losses.count, &plan->record);
        if (!losses.count)
            continue;
        add_gpus(prune, earlier, container_vendor(prune->file, i), &plan->record);
        add_lost_images(prune, i, PRUNED_DROPPED, &plan->record);
        plan->is_missed = add_verdicts(prune, i, losses.keeps_code, &of_file);
        if (plan->is_missed && !losses.keeps_code)
            add_lost_images(prune, i, PRUNED_EMPTIED, &of_file);
        is_any_missed |= plan->is_missed || (earlier.size && !losses.keeps_code);
    }
    if (is_any_missed)
        store_record_of_file(prune, &of_file);
    prune_lists_free(&of_file);
}
