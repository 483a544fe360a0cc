/* Finds the extent of an image that a program passes to a driver by its address alone. */
#include "tools/preload/image_in_memory.h"

#include "fatbin/format/host_sections.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container_layout.h"
#include "registration/hooks/hooks.h"

#include <elf.h>

static bool starts_with_word(const void *image, uint32_t word) {
    return strncmp(image, (const char *)&word, sizeof word) == 0;
}

static size_t elf_extent(const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    uint64_t sections = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    uint64_t segments = header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
    return sections > segments ? sections : segments;
}

static size_t bundle_extent(const void *image, struct text *why) {
    struct bundle_reader reader = bundle_read((struct span){image, PTRDIFF_MAX});
    struct image entry;
    while (bundle_next(&reader, &entry, why) && reader.entries_left) {
    }
    return reader.failed ? 0 : reader.end;
}

static size_t extent_of(const void *image, struct text *why) {
    if (starts_with_word(image, CONTAINER_MAGIC)) {
        struct cursor header =
            cursor_at((struct span){image, CONTAINER_HEADER_SIZE}, CONTAINER_SIZE_AT);
        return CONTAINER_HEADER_SIZE + cursor_u64(&header);
    }
    if (after_prefix(image, ELFMAG))
        return elf_extent(image);
    if (after_prefix(image, BUNDLE_MAGIC) || after_prefix(image, COMPRESSED_BUNDLE_MAGIC))
        return bundle_extent(image, why);
    return strlen(image) + 1;
}

const void *image_unwrapped(const void *code) {
    return code && (starts_with_word(code, CUDA_WRAPPER_MAGIC) ||
                    starts_with_word(code, HIP_WRAPPER_MAGIC))
               ? ((const struct fatbin_wrapper *)code)->image
               : code;
}

struct span image_in_memory(const void *image) {
    struct text ignored;
    text_clear(&ignored);
    image = image_unwrapped(image);
    return (struct span){image, image ? extent_of(image, &ignored) : 0};
}
