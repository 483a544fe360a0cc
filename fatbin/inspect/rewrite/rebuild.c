/* Makes the new bytes of each fatbin container and offload bundle that pruning changes. */
#include "fatbin/format/image_reader.h"
#include "fatbin/inspect/codec/compress.h"
#include "fatbin/inspect/image_contents.h"
#include "fatbin/inspect/rewrite/prune_state.h"
#include "fatbin/inspect/thread_pool.h"
#include "util/tmpdir.h"

#include <errno.h>
#include <stdlib.h>

/* One container, while a thread builds it. */
struct building {
    struct blob record; /* until an entry has it */
    struct splice entries;
    uint32_t entry_count;
    struct bundle_writer bundle;
};

struct rebuilder {
    struct image_visitor visitor;
    fatrt_prune *prune;
    bool is_second_try;
    struct building **buildings; /* for each container, or null */
};

static bool is_bundle(const fatrt_prune *prune, size_t container) {
    size_t first = fatrt_file_container(prune->file, container)->first_image;
    return file_image(prune->file, first)->image.id.size;
}

/* A bundle is compressed as a whole, and never with LZ4. */
static enum compression compression_for(const fatrt_prune *prune, size_t index) {
    const struct found_image *found = file_image(prune->file, index);
    enum compression wanted = (enum compression)prune->options.compression;
    bool stays =
        !prune->options.recompress || found->image.opaque ||
        prune->containers[found->info.container].did_not_fit ||
        (found->image.id.size ? wanted == COMPRESSION_LZ4 : found->image.kind == IMAGE_UNKNOWN);
    return stays ? (enum compression)found->info.compression : wanted;
}

static bool is_recompressed(const fatrt_prune *prune, size_t image) {
    const fatrt_image *old = fatrt_file_image(prune->file, image);
    return old->kind != FATRT_IMAGE_HOST &&
           compression_for(prune, image) != (enum compression)old->compression;
}

static bool has_changes(const fatrt_prune *prune, size_t index) {
    const fatrt_container *container = fatrt_file_container(prune->file, index);
    const struct container_plan *plan = &prune->containers[index];
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        if (!prune->images[i].is_kept || is_recompressed(prune, i) ||
            (prune->images[i].is_compiled && !plan->did_not_fit))
            return true;
    return plan->holds_record;
}

static void add_to_scratch(fatrt_prune *prune, struct span bytes, struct splice *out) {
    pthread_mutex_lock(&prune->lock);
    uint64_t offset = prune->scratch.size;
    int error = scratch_write(&prune->scratch, bytes) ? 0 : errno;
    pthread_mutex_unlock(&prune->lock);
    if (error)
        prune_fail(prune, FATRT_ERROR_IO,
                   "cannot keep its new images in %s: %s. Set TMPDIR to a directory with room.",
                   temporary_root(), error_text(error));
    splice_add(out, FROM_SCRATCH, offset, bytes.size);
}

/* The first entry takes the record. */
static void add_entry(fatrt_prune *prune, struct building *building, const struct image *image,
                      bool is_in_file) {
    struct blob header = {0};
    struct span payload = span_from(image->entry, image->header_size);
    container_add_entry_header(&header, image, blob_span(&building->record));
    splice_add_bytes(&building->entries, blob_span(&header));
    building->entries.bytes.failed |= header.failed;
    building->record.size = 0;
    building->entry_count++;
    if (is_in_file)
        splice_add(&building->entries, FROM_INPUT,
                   (uintptr_t)payload.data - (uintptr_t)prune->file->mapping.bytes.data,
                   payload.size);
    else
        add_to_scratch(prune, payload, &building->entries);
    blob_free(&header);
}

static bool first_entry(const struct blob *container, struct image *entry) {
    struct container_reader reader = container_read(blob_span(container));
    struct text ignored;
    text_clear(&ignored);
    return !container->failed && container_next(&reader, entry, &ignored);
}

static void add_new_entry(fatrt_prune *prune, struct building *building,
                          const struct image *original, const struct image *plain,
                          enum compression compression) {
    struct blob container = {0};
    struct image entry;
    compress_entry(&container, original, plain, compression);
    if (first_entry(&container, &entry))
        add_entry(prune, building, &entry, false);
    else
        prune_lacks_memory(prune);
    blob_free(&container);
}

static bool add_cubin(fatrt_prune *prune, struct building *building, size_t index,
                      const struct image *ptx, const struct target *gpu, struct text *why) {
    const fatrt_container *container =
        fatrt_file_container(prune->file, fatrt_file_image(prune->file, index)->container);
    struct blob cubin = {0};
    struct blob packed = {0};
    struct image entry;
    bool is_compiled =
        ptxas_compile(prune->options.ptxas, ptx, container->is_relocatable, gpu, &cubin, why) &&
        container_add_file(&packed, blob_span(&cubin), why) && first_entry(&packed, &entry);
    if (is_compiled)
        add_new_entry(prune, building, &entry, &entry, compression_for(prune, index));
    blob_free(&cubin);
    blob_free(&packed);
    return is_compiled;
}

static bool add_cubins(fatrt_prune *prune, struct building *building, size_t index,
                       const struct image *ptx, struct text *why) {
    size_t container = fatrt_file_image(prune->file, index)->container;
    prune->containers[container].compiled++;
    for (size_t i = 0; i < prune->gpu_count; i++)
        if (gpu_would_jit(&prune->gpus[i], container, index) &&
            !add_cubin(prune, building, index, ptx, &prune->gpus[i].gpu.target, why))
            return false;
    return true;
}

static bool add_image(fatrt_prune *prune, struct building *building, fatrt_reader *reader,
                      size_t index, struct text *why) {
    const struct found_image *found = file_image(prune->file, index);
    struct container_plan *plan = &prune->containers[found->info.container];
    struct image_plan *own = &prune->images[index];
    bool compiles = own->is_compiled && !plan->did_not_fit;
    bool is_copied =
        !found->image.id.size && !found->image.is_concatenated && !is_recompressed(prune, index);
    struct image plain = found->image;
    plan->dropped += !own->is_kept && !compiles;
    if (found->image.kind == IMAGE_HOST || (!own->is_kept && !compiles))
        return true;
    if ((compiles || !is_copied) &&
        !(reader_load(reader, index, &plain, why) && decompress_check_size(plain.size, why)))
        return false;
    if (compiles && !add_cubins(prune, building, index, &plain, why))
        return false;
    if (!own->is_kept)
        return true;
    plan->recompressed += is_recompressed(prune, index);
    own->new_index =
        found->image.id.size ? (uint32_t)building->bundle.count : building->entry_count;
    if (found->image.id.size)
        bundle_add(&building->bundle, &plain);
    else if (is_copied)
        add_entry(prune, building, &found->image, true);
    else
        add_new_entry(prune, building, &found->image, &plain, compression_for(prune, index));
    return true;
}

static void visit_image(struct image_visitor *self, fatrt_reader *reader, size_t index) {
    const struct rebuilder *rebuilder = (const struct rebuilder *)self;
    fatrt_prune *prune = rebuilder->prune;
    const struct found_image *found = file_image(prune->file, index);
    struct building *building = rebuilder->buildings[found->info.container];
    struct text why;
    text_clear(&why);
    if (!building || prune->status != FATRT_OK)
        return;
    if (!reader)
        prune_lacks_memory(prune);
    else if (!add_image(prune, building, reader, index, &why))
        prune_fail_at(prune, found, why.chars);
}

static void begin_container(struct image_visitor *self, size_t index) {
    const struct rebuilder *rebuilder = (const struct rebuilder *)self;
    fatrt_prune *prune = rebuilder->prune;
    const fatrt_container *container = fatrt_file_container(prune->file, index);
    struct container_plan *plan = &prune->containers[index];
    if (!plan->room || plan->did_not_fit != rebuilder->is_second_try || !has_changes(prune, index))
        return;
    struct building *building = rebuilder->buildings[index] = calloc(1, sizeof *building);
    if (!building) {
        prune_lacks_memory(prune);
        return;
    }
    if (plan->record.lists[PRUNED_DROPPED].size || plan->record.lists[PRUNED_FOR].size ||
        plan->holds_record)
        prune_lists_write(&plan->record, &building->record);
    struct span host = {0};
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        if (file_image(prune->file, i)->image.kind == IMAGE_HOST)
            host = file_image(prune->file, i)->image.id;
    if (is_bundle(prune, index))
        bundle_add_host(&building->bundle, host, blob_span(&building->record));
}

static void finish_bundle(fatrt_prune *prune, size_t index, const struct building *building) {
    enum compression compression =
        compression_for(prune, fatrt_file_container(prune->file, index)->first_image);
    struct blob plain = {0};
    struct blob compressed = {0};
    struct text why;
    text_clear(&why);
    bundle_write(&building->bundle, &plain);
    if (compression && !compress_bundle(&compressed, blob_span(&plain), compression, &why))
        prune_fail(prune, FATRT_ERROR_UNSUPPORTED, "%s", why.chars);
    else if (plain.failed || compressed.failed)
        prune_lacks_memory(prune);
    else
        add_to_scratch(prune, blob_span(compression ? &compressed : &plain),
                       &prune->containers[index].bytes);
    blob_free(&plain);
    blob_free(&compressed);
}

static void finish_fatbin(struct container_plan *plan, const struct building *building) {
    struct blob header = {0};
    container_add_header(&header, building->entries.size);
    if (plan->holds_record) /* which is empty by now, unless there is no entry */
        blob_append(&header, blob_span(&building->record));
    splice_add_bytes(&plan->bytes, blob_span(&header));
    splice_add_all(&plan->bytes, &building->entries);
    plan->bytes.bytes.failed |= header.failed;
    blob_free(&header);
}

static void end_container(struct image_visitor *self, size_t index) {
    const struct rebuilder *rebuilder = (const struct rebuilder *)self;
    fatrt_prune *prune = rebuilder->prune;
    struct container_plan *plan = &prune->containers[index];
    struct building *building = rebuilder->buildings[index];
    if (!building)
        return;
    if (is_bundle(prune, index))
        finish_bundle(prune, index, building);
    else
        finish_fatbin(plan, building);
    if (splice_has_failed(&plan->bytes) || building->record.failed)
        prune_lacks_memory(prune);
    plan->is_changed = true;
    blob_free(&building->record);
    splice_free(&building->entries);
    bundle_writer_free(&building->bundle);
    free(building);
    rebuilder->buildings[index] = NULL;
}

/* Undoes each container that has outgrown its room, and returns whether there was any. */
static bool undo_misfits(fatrt_prune *prune, bool keeps_all) {
    const fatrt_container *container = NULL;
    bool has_misfit = false;
    for (size_t i = 0; (container = fatrt_file_container(prune->file, i)); i++) {
        struct container_plan *plan = &prune->containers[i];
        if (plan->is_movable || plan->bytes.size <= plan->room)
            continue;
        has_misfit = plan->did_not_fit = true;
        plan->is_changed = false;
        plan->dropped = plan->recompressed = plan->compiled = 0;
        splice_free(&plan->bytes);
        for (size_t k = container->first_image; k < end_of_images(container); k++)
            prune->images[k].is_kept |= keeps_all || prune->images[k].is_compiled;
    }
    return has_misfit;
}

bool rebuild_containers(fatrt_prune *prune) {
    size_t count = prune->file->info.container_count;
    struct rebuilder rebuilder = {
        {visit_image, begin_container, end_container},
        prune,
        .buildings = (struct building **)calloc(count + 1, sizeof(struct building *))};
    if (!rebuilder.buildings)
        return prune_lacks_memory(prune);
    visit_images(prune->file, &rebuilder.visitor);
    if (undo_misfits(prune, false)) {
        rebuilder.is_second_try = true;
        visit_images(prune->file, &rebuilder.visitor);
        undo_misfits(prune, true);
    }
    for (size_t i = 0; prune->options.recompress && i < count; i++)
        if (prune->options.compression == FATRT_COMPRESSION_LZ4 && is_bundle(prune, i))
            prune_add_note(prune, "an offload bundle cannot use LZ4, so each kept its compression");
    free((void *)rebuilder.buildings);
    return prune->status == FATRT_OK;
}
