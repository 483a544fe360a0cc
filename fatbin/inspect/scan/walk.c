/* Picks the walker for a file's format, and walks containers, bundles and standalone images. */
#include "fatbin/inspect/scan/walk.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/amd/kpack.h"
#include "fatbin/format/cupy_cache.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/format/nvidia/tile_ir.h"
#include "fatbin/format/prune_record.h"

enum {
    FIRST_SM_WITH_SUFFIX = 90
};

/* A tile cubin is for the `a` target even if its entry states no suffix. Returns false if that
 * takes decompressing it, which only FATRT_OPEN_DEEP asks for. */
static bool read_suffix(fatrt_file *file, struct image *image) {
    struct image own = *image;
    struct text ignored;
    text_clear(&ignored);
    if (image->kind != IMAGE_CUBIN || image->opaque || image->target.suffix ||
        image->target.number < FIRST_SM_WITH_SUFFIX)
        return true;
    if (image->compression && !(file->flags & FATRT_OPEN_DEEP))
        return false;
    if (decompress(&file->decompressor, &own, &ignored) &&
        cubin_describe(own.payload, &own, &ignored))
        image->target.suffix = own.target.suffix;
    file->out_of_memory |= file->decompressor.storage.failed;
    return true;
}

void walk_add_checked(const struct region *region, const struct image *image) {
    struct image listed = *image;
    struct text why;
    text_clear(&why);
    bool has_exact_target = read_suffix(region->file, &listed);
    struct found_image *found = file_add_image(region, &listed);
    if (!found)
        return;
    found->suffix_is_unread = !has_exact_target;
    if (image->compression && (region->file->flags & FATRT_OPEN_QUICK))
        return;
    mapped_file_touch(region->mapping, image->kind == IMAGE_CUBIN && !image->compression
                                           ? 0
                                           : found->info.stored_size);
    if (image_check(image, &why))
        return;
    text_add(&why, " (");
    image_name(image, &why);
    file_add_problem(region, found->info.offset, "%s)", why.chars);
}

/* The intact part of a damaged container is kept, unless the magic number may have matched by
 * chance. */
static bool end_container(const struct region *region, uint64_t end, bool whole) {
    fatrt_file *file = region->file;
    struct found_container *last = file_container(file, file->info.container_count - 1);
    if (last && whole)
        last->size = end - last->info.offset;
    if (last && (last->info.image_count == 0 || (!whole && region->searching)))
        file_drop_container(file);
    return whole;
}

bool walk_container(const struct region *region, uint64_t *offset) {
    struct container_reader reader = container_read(region_bytes(region));
    struct text why;
    uint64_t start = reader.at = (*offset)++;
    text_clear(&why);
    bool whole = container_open(&reader, &why) || file_add_problem(region, start, "%s", why.chars);
    if (!whole && (region->searching || reader.container_end == 0))
        return false;
    file_add_container(region, start);
    text_clear(&why);
    for (struct image image;
         reader.at < reader.container_end && container_next(&reader, &image, &why);)
        walk_add_checked(region, &image);
    if (reader.failed && whole)
        whole = file_add_problem(region, reader.at, "%s", why.chars);
    *offset = reader.at;
    if (reader.at == start + CONTAINER_HEADER_SIZE) /* it has no entry to hold a record */
        file_add_record(region->file, prune_record_at(region_from(region, reader.at)));
    return end_container(region, reader.at, whole);
}

bool walk_bundle(const struct region *region, uint64_t *offset) {
    struct bundle_reader reader = bundle_read(region_bytes(region));
    struct image image;
    struct text why;
    uint64_t total = 0;
    text_clear(&why);
    file_add_container(region, reader.end = *offset);
    while (bundle_next(&reader, &image, &why)) {
        /* Entries that shared their bytes could multiply the work. */
        if ((total += image.size) > reader.end - reader.start) {
            reader.failed = !refuse(&why, "the entries of the bundle overlap");
            break;
        }
        walk_add_checked(region, &image);
        if (reader.entries_left == 0)
            break;
    }
    region->file->wasted += reader.failed ? total : 0;
    uint64_t damage_at = reader.at > *offset ? reader.at : *offset;
    *offset = reader.failed ? damage_at + 1 : reader.end;
    return end_container(region, reader.end,
                         !reader.failed || file_add_problem(region, damage_at, "%s", why.chars));
}

bool walk_gpu_elf(const struct region *region, uint64_t *offset) {
    uint64_t start = (*offset)++;
    struct span rest = region_from(region, start);
    enum file_format format = format_of(rest);
    struct elf_frame frame;
    struct image image = {0};
    struct text why;
    text_clear(&why);
    if (format != FORMAT_CUBIN && format != FORMAT_CODE_OBJECT)
        return false;
    if (!elf_frame_open(rest, &frame, &why)) {
        region->file->wasted += elf_frame_table_bytes(&frame);
        return file_add_problem(region, start, "%s", why.chars);
    }
    struct span bytes = region->searching ? span_slice(rest, 0, elf_frame_extent(&frame)) : rest;
    /* A cubin with an unknown ABI version is still listed, with an unknown target. */
    if (format == FORMAT_CUBIN)
        cubin_describe(bytes, &image, &why);
    else
        code_object_describe(bytes, &image, &why);
    file_add_container(region, start);
    file_add_image(region, &image);
    *offset = start + bytes.size;
    return true;
}

/* Finds what ptx_clean would repair and the driver would reject. */
static const char *flaw_of_ptx(struct span bytes) {
    if (span_bom_size(bytes))
        return "the driver refuses PTX that starts with a byte order mark (BOM)";
    if (ptx_is_utf16(bytes))
        return "the driver refuses PTX in UTF-16";
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] >= 0x80)
            return "the driver refuses PTX that has characters beyond ASCII, even in a comment";
    return NULL;
}

static void walk_ptx(const struct region *region, uint64_t offset) {
    struct span bytes = region_from(region, offset);
    struct span text = mapped_file_without_padding(region->mapping, bytes);
    struct blob clean = {0};
    struct image image;
    struct text why;
    text_clear(&why);
    if (ptx_clean(text, &clean, &why) && ptx_describe(blob_span(&clean), &image, &why)) {
        struct found_container *container = file_add_container(region, offset);
        image.payload = bytes;
        image.size = bytes.size;
        file_add_image(region, &image);
        if (container) {
            container->is_ptx_file = true;
            container->flaw = flaw_of_ptx(text);
        }
    } else {
        file_add_problem(region, offset, "%s", why.chars);
    }
    blob_free(&clean);
}

static void walk_tile_ir(const struct region *region, uint64_t offset) {
    struct image image;
    struct text ignored;
    text_clear(&ignored);
    tile_ir_describe(region_from(region, offset), &image, &ignored);
    file_add_container(region, offset);
    walk_add_checked(region, &image);
}

static walker *container_walker_at(struct span bytes) {
    return format_of(span_slice(bytes, 0, 4)) == FORMAT_FATBIN ? walk_container
           : span_starts_with(bytes, BUNDLE_MAGIC)             ? walk_bundle
           : span_starts_with(bytes, COMPRESSED_BUNDLE_MAGIC)  ? walk_compressed_bundle
           : span_starts_with(bytes, OFFLOAD_MAGIC)            ? walk_offload_binaries
                                                               : NULL;
}

void walk_sequence(const struct region *region, uint64_t offset) {
    while ((offset = region_skip_zeros(region, offset)) < region->end &&
           !region->file->out_of_memory) {
        walker *walk = container_walker_at(region_from(region, offset));
        if (!walk)
            file_add_problem(region, offset,
                             "what follows is no fatbin container, bundle or offload binary");
        if (!walk || !walk(region, &offset)) {
            walk_search(region, offset);
            return;
        }
    }
}

bool walk_recognizes(struct span bytes) {
    return format_of(bytes) != FORMAT_UNKNOWN || container_walker_at(bytes) || is_archive(bytes) ||
           image_kind_of(bytes) == IMAGE_BITCODE || image_kind_of(bytes) == IMAGE_TILEIR ||
           kpack_recognize(bytes) || cupy_cache_recognize(bytes);
}

void walk_file(const struct region *region, uint64_t offset) {
    struct span bytes = region_from(region, offset);
    enum file_format format = format_of(bytes);
    if (container_walker_at(bytes))
        walk_sequence(region, offset);
    else if (format == FORMAT_HOST_ELF)
        walk_host_elf(region, offset);
    else if (format == FORMAT_CUBIN || format == FORMAT_CODE_OBJECT)
        walk_gpu_elf(region, &offset);
    else if (format == FORMAT_PTX)
        walk_ptx(region, offset);
    else if (is_archive(bytes))
        walk_archive(region, offset);
    else if (image_kind_of(bytes) == IMAGE_BITCODE)
        walk_bitcode(region, offset);
    else if (image_kind_of(bytes) == IMAGE_TILEIR)
        walk_tile_ir(region, offset);
    else if (kpack_recognize(bytes))
        walk_kpack_archive(region, offset);
    else if (cupy_cache_recognize(bytes))
        walk_cupy_cache(region, offset);
}
