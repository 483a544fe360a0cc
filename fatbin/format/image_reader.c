/* Iterates over the images in NVIDIA containers, in offload bundles or in a standalone code
 * object. */
#include "fatbin/format/image_reader.h"

#include "fatbin/format/amd/code_object.h"

struct image_reader images_read(struct span bytes) {
    return (struct image_reader){format_of(bytes), container_read(bytes), bundle_read(bytes),
                                 false};
}

bool images_next(struct image_reader *reader, struct image *image, struct text *why) {
    if (reader->format == FORMAT_CODE_OBJECT) {
        struct span bytes = reader->bundle.bytes;
        reader->bundle.bytes.size = 0;
        reader->failed |= bytes.size && !code_object_describe(bytes, image, why);
        return bytes.size && !reader->failed;
    }
    bool found = reader->format == FORMAT_BUNDLE ? bundle_next(&reader->bundle, image, why)
                                                 : container_next(&reader->container, image, why);
    reader->failed = reader->bundle.failed || reader->container.failed;
    return found;
}

bool image_check_in(struct span bytes, const struct image *image, struct text *why) {
    if (image_check(image, why))
        return true;
    text_add(why, " (");
    image_name(image, why);
    return refuse(why, " at offset %td)",
                  (image->entry.size ? image->entry : image->payload).data - bytes.data);
}

bool images_check(struct span bytes, bool payloads, struct text *why) {
    struct image_reader reader = images_read(bytes);
    bool any = false;
    for (struct image image; images_next(&reader, &image, why);) {
        any = any || image.kind != IMAGE_HOST;
        if (payloads && !image_check_in(bytes, &image, why))
            return false;
    }
    return !reader.failed && (any || refuse(why, "it holds no GPU images"));
}
