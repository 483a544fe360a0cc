/* Reads the targets of an image that the program passes to a driver. */
#include "tools/trace/rules/image_facts.h"

#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container_layout.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/match/match.h"
#include "registration/hooks/hooks.h"

#include <elf.h>

enum {
    MAX_FILE_SIZE = 256 << 20
};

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

static void add_image(const struct image *image, const struct target *gpu,
                      struct image_facts *facts) {
    facts->is_compressed_bundle |= image->kind == IMAGE_COMPRESSED_BUNDLE;
    facts->runs |= gpu && image_runs_on(image, gpu);
    if (image->kind == IMAGE_PTX && (image->version_major << 16 | image->version_minor) >
                                        (facts->ptx_major << 16 | facts->ptx_minor)) {
        facts->ptx_major = image->version_major;
        facts->ptx_minor = image->version_minor;
    }
}

/* Until the list is written, it takes the parsers' error text, which is discarded. */
static void read_bytes(struct span bytes, const struct target *gpu, struct image_facts *facts) {
    struct image_reader reader = images_read(bytes);
    struct image image;
    bool is_standalone = reader.format == FORMAT_CUBIN || reader.format == FORMAT_PTX;
    bool any = false;
    if (is_standalone && (any = (reader.format == FORMAT_PTX ? ptx_describe : cubin_describe)(
                              bytes, &image, &facts->list)))
        add_image(&image, gpu, facts);
    for (; !is_standalone && images_next(&reader, &image, &facts->list); any = true)
        add_image(&image, gpu, facts);
    text_clear(&facts->list);
    if (any && is_standalone)
        image_name(&image, &facts->list);
    else if (any)
        match_list_images(bytes, is_amd_format(reader.format) ? VENDOR_AMD : VENDOR_NVIDIA,
                          &facts->list);
}

static void clear(struct image_facts *facts, const void *start) {
    facts->start = start;
    facts->ptx_major = facts->ptx_minor = 0;
    facts->is_compressed_bundle = facts->runs = false;
    text_clear(&facts->list);
}

void image_facts_read(const void *image, const struct target *gpu, struct image_facts *facts) {
    if (image &&
        (starts_with_word(image, CUDA_WRAPPER_MAGIC) || starts_with_word(image, HIP_WRAPPER_MAGIC)))
        image = ((const struct fatbin_wrapper *)image)->image;
    clear(facts, image);
    if (image)
        read_bytes((struct span){image, extent_of(image, &facts->list)}, gpu, facts);
}

void image_facts_read_file(const char *path, struct image_facts *facts) {
    struct blob bytes = {0};
    clear(facts, NULL);
    if (blob_read_file(&bytes, path, MAX_FILE_SIZE) == 0)
        read_bytes(blob_span(&bytes), NULL, facts);
    blob_free(&bytes);
}
