/* Gathers images into one NVIDIA container and one bundle. */
#include "fatbin/inspect/write/image_set.h"

#include "fatbin/format/amd/code_object.h"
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

static bool add_amd(struct image_set *set, const char *path, struct span bytes, struct text *why) {
    fatrt_file *file = NULL;
    bool added = fatrt_file_open_memory(bytes.data, bytes.size, 0, &file) == FATRT_OK
                     ? add_amd_images(set, path, file, why)
                     : refuse(why, "%s", fatrt_inspect_error());
    fatrt_file_close(file);
    return added;
}

static bool add_nvidia(struct image_set *set, const char *path, struct span bytes,
                       struct text *why) {
    size_t old_size = set->container.size;
    if (!container_add_file(&set->container, bytes, why))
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

bool image_set_add(struct image_set *set, const char *path, struct span bytes, struct text *why) {
    return (is_amd_format(format_of(bytes)) ? add_amd : add_nvidia)(set, path, bytes, why);
}

void image_set_free(struct image_set *set) {
    blob_free(&set->container);
    bundle_writer_free(&set->bundle);
    agreement_free(&set->agreement);
}
