/* Reads the targets of an image that the program passes to a driver. */
#include "tools/trace/rules/images/image_facts.h"

#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/match/match.h"
#include "tools/preload/image_in_memory.h"
#include "tools/preload/mapping.h"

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

static void note_image(const struct image *image, struct image_facts *facts) {
    facts->is_pruned |= image->record.size > 0;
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
        note_image(&image, facts);
    text_clear(&facts->list);
    if (any && is_standalone(reader.format))
        image_name(&image, &facts->list);
    else if (any)
        match_list_images(facts->bytes, is_amd_format(reader.format) ? VENDOR_AMD : VENDOR_NVIDIA,
                          &facts->list);
    else if (reader.format == FORMAT_FATBIN && facts->bytes.size == CONTAINER_HEADER_SIZE)
        text_add(&facts->list, "no image, so it was probably pruned for other GPUs");
}

void image_facts_open(const void *image, const char *path, struct image_facts *facts) {
    facts->ptx_major = facts->ptx_minor = 0;
    facts->is_pruned = false;
    facts->is_mapped = path;
    text_clear(&facts->list);
    facts->bytes = path ? mapping_open(path) : image_in_memory(image);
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
