/* Reads the targets of an image that the program passes to a driver. */
#include "tools/trace/rules/images/image_facts.h"

#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container_layout.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/match/match.h"
#include "registration/hooks/hooks.h"
#include "tools/trace/symbolize/mapping.h"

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

static bool is_standalone(enum file_format format) {
    return format == FORMAT_CUBIN || format == FORMAT_PTX;
}

/* A bare cubin or PTX is one image, which images_next does not give. */
static bool first_image(struct image_reader *reader, struct span bytes, struct image *image,
                        struct text *why) {
    return is_standalone(reader->format)
               ? (reader->format == FORMAT_PTX ? ptx_describe : cubin_describe)(bytes, image, why)
               : images_next(reader, image, why);
}

static void note_ptx(const struct image *image, struct image_facts *facts) {
    if (image->kind == IMAGE_PTX && (image->version_major << 16 | image->version_minor) >
                                        (facts->ptx_major << 16 | facts->ptx_minor)) {
        facts->ptx_major = image->version_major;
        facts->ptx_minor = image->version_minor;
    }
}

/* Until the list is written, it takes the parsers' error text, which is discarded. */
static void read_bytes(struct image_facts *facts) {
    struct image_reader reader = images_read(facts->bytes);
    struct image image;
    bool any = first_image(&reader, facts->bytes, &image, &facts->list);
    for (bool more = any; more;
         more = !is_standalone(reader.format) && images_next(&reader, &image, &facts->list))
        note_ptx(&image, facts);
    text_clear(&facts->list);
    if (any && is_standalone(reader.format))
        image_name(&image, &facts->list);
    else if (any)
        match_list_images(facts->bytes, is_amd_format(reader.format) ? VENDOR_AMD : VENDOR_NVIDIA,
                          &facts->list);
}

void image_facts_open(const void *image, const char *path, struct image_facts *facts) {
    if (image &&
        (starts_with_word(image, CUDA_WRAPPER_MAGIC) || starts_with_word(image, HIP_WRAPPER_MAGIC)))
        image = ((const struct fatbin_wrapper *)image)->image;
    facts->ptx_major = facts->ptx_minor = 0;
    facts->is_mapped = path;
    text_clear(&facts->list);
    facts->bytes = path ? mapping_open(path)
                        : (struct span){image, image ? extent_of(image, &facts->list) : 0};
    read_bytes(facts);
}

void image_facts_close(const struct image_facts *facts) {
    if (facts->is_mapped)
        mapping_close(facts->bytes);
}

bool image_facts_run_on(const struct image_facts *facts, const struct target *gpu, bool *is_ptx) {
    struct image_reader reader = images_read(facts->bytes);
    struct image image;
    struct text ignored;
    text_clear(&ignored);
    bool runs =
        is_standalone(reader.format)
            ? first_image(&reader, facts->bytes, &image, &ignored) && image_runs_on(&image, gpu)
            : match_choose(facts->bytes, gpu, &image);
    *is_ptx = runs && image.kind == IMAGE_PTX;
    return runs;
}
