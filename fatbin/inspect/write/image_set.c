/* Gathers images into one NVIDIA container and one bundle. */
#include "fatbin/inspect/write/image_set.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/image_contents.h"

#include <inttypes.h>

static bool add_amd_images(struct image_set *set, const char *path, const fatrt_file *file,
                           struct text *why) {
    const fatrt_problem *problem = fatrt_file_problem(file, 0);
    fatrt_reader *reader = NULL;
    uint64_t count_before = set->bundle.count;
    if (problem)
        return refuse(why, "offset %" PRIu64 ": %s", problem->offset, problem->message);
    bool added = fatrt_reader_open(file, &reader) == FATRT_OK || refuse(why, "out of memory");
    for (size_t i = 0; added && i < file->info.image_count; i++) {
        struct image image;
        added = reader_load(reader, i, &image, why) &&
                (image.kind != IMAGE_CODE_OBJECT || code_object_check_linked(image.payload, why));
        if (added && image.kind == IMAGE_HOST)
            set->host_entries_left_out += image.size > 1;
        else if (added && (added = agreement_add_image(&set->agreement, path, &image, why)))
            bundle_add(&set->bundle, &image);
    }
    fatrt_reader_close(reader);
    return added && (set->bundle.count > count_before || refuse(why, "it holds no GPU images"));
}

static bool add_amd(struct image_set *set, const char *path, struct mapped_file *input,
                    struct text *why) {
    fatrt_file *file = NULL;
    bool added = file_open_view(input, &file) == FATRT_OK
                     ? add_amd_images(set, path, file, why)
                     : refuse(why, "%s", fatrt_inspect_error());
    fatrt_file_close(file);
    return added;
}

/* Does what container_add_file does, but without keeping the padding between containers resident.
 */
static bool add_fatbin(struct blob *out, struct mapped_file *input, struct text *why) {
    struct container_reader reader = container_read(input->bytes);
    size_t old_size = out->size;
    for (struct image image; container_next(&reader, &image, why);) {
        if (!image_check_in(input->bytes, &image, why))
            return false;
        container_add_entry(out, &image);
        mapped_file_advance(input, image.part.index ? 0 : image.entry.size);
        if (reader.at == reader.container_end)
            reader.at = reader.container_end =
                mapped_file_skip_zeros(input, input->bytes, reader.at);
    }
    return !reader.failed && (!out->failed || refuse(why, "out of memory")) &&
           (out->size > old_size || refuse(why, "it holds no GPU images"));
}

static bool add_nvidia(struct image_set *set, const char *path, struct mapped_file *input,
                       struct text *why) {
    size_t old_size = set->container.size;
    enum file_format format = format_of(input->bytes);
    struct span bytes =
        format == FORMAT_PTX ? mapped_file_without_padding(input, input->bytes) : input->bytes;
    if (!(format == FORMAT_FATBIN ? add_fatbin(&set->container, input, why)
                                  : container_add_file(&set->container, bytes, why)))
        return false;
    struct container_reader reader = container_read(blob_span(&set->container));
    if (old_size) { /* go on from the entries that were there */
        reader.at = old_size;
        reader.container_end = set->container.size;
    }
    for (struct image image; container_next(&reader, &image, why);)
        if (!agreement_add_image(&set->agreement, path, &image, why))
            return false;
    return !reader.failed;
}

bool image_set_add(struct image_set *set, const char *path, struct mapped_file *input,
                   struct text *why) {
    return (is_amd_format(format_of(input->bytes)) ? add_amd : add_nvidia)(set, path, input, why);
}

void image_set_free(struct image_set *set) {
    blob_free(&set->container);
    bundle_writer_free(&set->bundle);
    agreement_free(&set->agreement);
}
