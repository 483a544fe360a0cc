/* Iterates over the images in NVIDIA containers, in offload bundles or in a standalone code
 * object. */
#ifndef FATBIN_FORMAT_IMAGE_READER_H
#define FATBIN_FORMAT_IMAGE_READER_H

#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/nvidia/container.h"

struct image_reader {
    enum file_format format;
    struct container_reader container;
    struct bundle_reader bundle;
    bool failed;
};

struct image_reader images_read(struct span bytes);

/* Returns false at the end. On malformed data it also sets `failed` and adds to `why`. */
bool images_next(struct image_reader *reader, struct image *image, struct text *why);

/* Checks every header, and that there is an image. With `payloads`, applies image_check too, which
 * reads all the bytes. */
bool images_check(struct span bytes, bool payloads, struct text *why);

/* Like image_check, and a refusal also names the image and its offset in `bytes`. */
bool image_check_in(struct span bytes, const struct image *image, struct text *why);

#endif
