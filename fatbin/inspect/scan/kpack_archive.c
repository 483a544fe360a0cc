/* Walks a kpack archive. Each key is a container, and is listed as a member. */
#include "fatbin/format/amd/kpack.h"
#include "fatbin/inspect/scan/walk.h"

enum {
    MAX_KEY_LENGTH = 4096
};

void walk_kpack_archive(const struct region *outer, uint64_t offset) {
    struct region region = *outer;
    struct kpack_reader reader;
    struct text why;
    text_clear(&why);
    region.is_from_one_source = true;
    bool is_open = kpack_open(region_from(outer, offset), &reader, &why);
    const uint8_t *key = NULL;
    for (struct image image; is_open && kpack_next(&reader, &image, &why);) {
        if (reader.key.data != key) {
            key = reader.key.data;
            region.member = file_keep_string(region.file, span_at_most(reader.key, MAX_KEY_LENGTH));
            file_add_container(&region, region_offset(&region, image.payload));
        }
        walk_add_checked(&region, &image);
    }
    if (!is_open || reader.failed)
        file_add_problem(outer, offset, "%s", why.chars);
    region.file->out_of_memory |= reader.payloads.failed;
    kpack_close(&reader);
}
