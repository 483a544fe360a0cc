/* Walks LLVM's offload binaries. One of version 1 holds one image, and one of version 2 any
 * number. */
#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/scan/walk.h"

enum {
    HEADER_SIZE = 32,
    ENTRY_SIZE = 40,
    NEWEST_VERSION = 2,
    ENTRY_HAS_NO_IMAGE = 1, /* a flag */
    MAX_STRINGS = 64,
    MAX_TARGETS = 256, /* in a container */
    MAX_STRING_LENGTH = 256
};

struct binary {
    struct span bytes;
    uint32_t version;
    struct cursor entries;
    uint64_t entries_left;
    uint64_t image_bytes; /* of the entries so far */
};

static struct span string_at(struct span binary, uint64_t offset) {
    struct span rest = span_at_most(span_from(binary, offset), MAX_STRING_LENGTH);
    return span_cut(&rest, '\0');
}

static void read_target(const struct binary *binary, struct cursor strings, uint64_t count,
                        struct image *image) {
    struct span arch = {0};
    struct span triple = {0};
    for (uint64_t i = 0; i < count && i < MAX_STRINGS; i++) {
        struct span key = string_at(binary->bytes, cursor_u64(&strings));
        struct span value = string_at(binary->bytes, cursor_u64(&strings));
        cursor_take(&strings, binary->version == 1 ? 0 : 8); /* the value's size */
        arch = span_is(key, "arch") ? value : arch;
        triple = span_is(key, "triple") ? value : triple;
    }
    image->target = target_of_triple(triple, arch);
    if (image->kind == IMAGE_CODE_OBJECT && !span_starts_with(arch, "gfx"))
        code_object_read_target(image->payload, &image->target);
    struct image own = {0};
    struct text ignored;
    text_clear(&ignored);
    if (image->kind == IMAGE_CUBIN && !target_is_named(&image->target) &&
        cubin_describe(image->payload, &own, &ignored))
        image->target = own.target;
}

static bool open_binary(const struct region *region, uint64_t start, struct binary *binary) {
    struct span rest = region_from(region, start);
    struct cursor cursor = cursor_at(rest, strlen(OFFLOAD_MAGIC));
    *binary = (struct binary){.version = cursor_u32(&cursor)};
    if (!cursor.overrun && (binary->version == 0 || binary->version > NEWEST_VERSION))
        return file_add_problem(region, start, "the offload binary has the unknown version %u",
                                binary->version);
    binary->bytes = span_slice(rest, 0, cursor_u64(&cursor));
    binary->entries = cursor_at(binary->bytes, cursor_u64(&cursor));
    binary->entries_left = binary->version == 1 ? 1 : cursor_u64(&cursor);
    return (binary->bytes.size >= HEADER_SIZE && binary->entries_left &&
            binary->entries_left <= binary->bytes.size / ENTRY_SIZE) ||
           file_add_problem(region, start, "the offload binary is cut short or damaged");
}

/* The image is left empty for an entry that has only strings. */
static bool read_entry(struct binary *binary, struct image *image) {
    struct cursor *entry = &binary->entries;
    cursor_u32(entry); /* skip its kinds; we go by the content */
    bool has_image = !(cursor_u32(entry) & ENTRY_HAS_NO_IMAGE) || binary->version == 1;
    struct cursor strings = cursor_at(binary->bytes, cursor_u64(entry));
    uint64_t count = cursor_u64(entry);
    uint64_t offset = cursor_u64(entry);
    struct span payload = span_slice(binary->bytes, offset, cursor_u64(entry));
    *image = (struct image){0};
    if (!has_image)
        return !entry->overrun;
    /* Entries that shared their bytes could multiply the work. */
    if (payload.size == 0 || (binary->image_bytes += payload.size) > binary->bytes.size)
        return false;
    *image =
        (struct image){.kind = image_kind_of(payload), .payload = payload, .size = payload.size};
    read_target(binary, strings, count, image);
    return true;
}

static bool last_container_has(const fatrt_file *file, const struct target *target) {
    const struct found_container *last = file_container(file, file->info.container_count - 1);
    for (size_t i = 0; last && i < last->info.image_count; i++)
        if (i == MAX_TARGETS ||
            target_equals(&file_image(file, last->info.first_image + i)->image.target, target))
            return true;
    return false;
}

/* Nothing marks where one source file's images end, so a target that repeats starts the next
 * container. Returns whether the last container can take more images. */
static bool add_image(const struct region *region, uint64_t binary_at, const struct image *image,
                      bool is_open) {
    if (format_of(image->payload) == FORMAT_FATBIN) {
        struct region inner = *region;
        uint64_t start = region_offset(region, image->payload);
        inner.end = start + image->payload.size;
        size_t index = region->file->info.container_count;
        walk_container(&inner, &start);
        if (file_container(region->file, index))
            file_container(region->file, index)->size = 0;
        return false;
    }
    if (!is_open || last_container_has(region->file, &image->target))
        file_add_container(region, binary_at);
    walk_add_checked(region, image);
    return true;
}

bool walk_offload_binaries(const struct region *region, uint64_t *offset) {
    for (bool is_open = false; span_starts_with(region_from(region, *offset), OFFLOAD_MAGIC);) {
        struct binary binary;
        uint64_t start = (*offset)++;
        if (!open_binary(region, start, &binary))
            return false;
        for (struct image image; binary.entries_left; binary.entries_left--) {
            if (!read_entry(&binary, &image)) {
                region->file->wasted += binary.bytes.size;
                return file_add_problem(region, start,
                                        "the offload binary is cut short or damaged");
            }
            if (image.size)
                is_open = add_image(region, start, &image, is_open);
        }
        *offset = region_skip_zeros(region, start + binary.bytes.size);
    }
    return true;
}
