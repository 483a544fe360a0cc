/* Walks LLVM's offload binaries, which hold one image each. */
#include "fatbin/inspect/scan/walk.h"

enum {
    HEADER_SIZE = 32,
    MAX_STRINGS = 64,
    MAX_TARGETS = 256, /* in a container */
    MAX_STRING_LENGTH = 256
};

static struct span string_at(struct span binary, uint64_t offset) {
    struct span rest = span_at_most(span_from(binary, offset), MAX_STRING_LENGTH);
    return span_cut(&rest, '\0');
}

static void read_target(struct span binary, struct cursor strings, uint64_t count,
                        struct image *image) {
    struct span arch = {0};
    struct span triple = {0};
    for (uint64_t i = 0; i < count && i < MAX_STRINGS; i++) {
        struct span key = string_at(binary, cursor_u64(&strings));
        struct span value = string_at(binary, cursor_u64(&strings));
        arch = span_is(key, "arch") ? value : arch;
        triple = span_is(key, "triple") ? value : triple;
    }
    if (span_starts_with(triple, "nvptx") && !target_parse_nvidia(arch, &image->target))
        image->target.vendor = VENDOR_NVIDIA;
    else if (span_starts_with(triple, "amdgcn") && !target_parse_amd(arch, &image->target))
        image->target.vendor = VENDOR_AMD;
    else if (span_starts_with(triple, "spirv") && span_is(arch, SPIRV_AMD_TARGET))
        target_parse_amd(arch, &image->target);
}

/* Gives the binary's size, or 0 after adding a problem. */
static uint64_t read_binary(const struct region *region, uint64_t start, struct image *image) {
    struct span rest = region_from(region, start);
    struct cursor cursor = cursor_at(rest, strlen(OFFLOAD_MAGIC));
    uint32_t version = cursor_u32(&cursor);
    if (!cursor.overrun && version != 1)
        return file_add_problem(region, start, "the offload binary has the unknown version %u",
                                version);
    struct span binary = span_slice(rest, 0, cursor_u64(&cursor));
    struct cursor entry = cursor_at(binary, cursor_u64(&cursor));
    cursor_u64(&entry); /* skip its flags and kinds; we go by the content */
    struct cursor strings = cursor_at(binary, cursor_u64(&entry));
    uint64_t count = cursor_u64(&entry);
    uint64_t offset = cursor_u64(&entry);
    struct span payload = span_slice(binary, offset, cursor_u64(&entry));
    if (entry.overrun || binary.size < HEADER_SIZE || payload.size == 0)
        return file_add_problem(region, start, "the offload binary is cut short or damaged");
    *image =
        (struct image){.kind = image_kind_of(payload), .payload = payload, .size = payload.size};
    read_target(binary, strings, count, image);
    return binary.size;
}

static bool last_container_has(const fatrt_file *file, const struct target *target) {
    const struct found_container *last = file_container(file, file->info.container_count - 1);
    for (size_t i = 0; last && i < last->info.image_count; i++)
        if (i == MAX_TARGETS ||
            target_equals(&file_image(file, last->info.first_image + i)->image.target, target))
            return true;
    return false;
}

/* Nothing marks where one source file's binaries end, so a target that repeats starts the next
 * container. */
bool walk_offload_binaries(const struct region *region, uint64_t *offset) {
    for (bool open = false; span_starts_with(region_from(region, *offset), OFFLOAD_MAGIC);) {
        struct image image = {0};
        uint64_t size = read_binary(region, *offset, &image);
        if (size == 0) {
            ++*offset;
            return false;
        }
        if (format_of(image.payload) == FORMAT_FATBIN) {
            struct region inner = *region;
            uint64_t start = region_offset(region, image.payload);
            inner.end = start + image.payload.size;
            walk_container(&inner, &start);
            open = false;
        } else {
            if (!open || last_container_has(region->file, &image.target))
                file_add_container(region, *offset);
            walk_add_checked(region, &image);
            open = true;
        }
        *offset = region_skip_zeros(region, *offset + size);
    }
    return true;
}
