/* Which image of a fatbin the fake driver loads. It follows NVIDIA's documented rules, and shares
 * nothing with fatbin/match, so that a mistake there shows as a disagreement. */
#include "tests/fake/fake.h"

#include "fatbin/format/nvidia/container.h"

#include <limits.h>

/* A cubin needs its own major version, as do the family targets (f), and plain PTX does not. The
 * architecture-specific targets (a) need their own minor version too. */
static bool is_usable(const struct image *image, unsigned capability) {
    unsigned built_for = image->target.number;
    unsigned last_of_family = built_for - built_for % 10 + 9;
    unsigned newest = image->kind == IMAGE_PTX ? UINT_MAX : last_of_family;
    if (image->target.suffix == 'f')
        newest = last_of_family;
    if (image->target.suffix == 'a')
        newest = built_for;
    return built_for <= capability && capability <= newest;
}

/* The highest capability wins, and then the target that fewer GPUs can run. */
static unsigned score_of(const struct image *image) {
    char suffix = image->target.suffix;
    return 3 * image->target.number + (suffix == 'a' ? 2 : suffix == 'f' ? 1 : 0);
}

static bool choose_of_kind(struct span fatbin, enum image_kind kind, unsigned capability,
                           struct image *chosen) {
    struct container_reader reader = container_read(fatbin);
    struct image image;
    struct text why;
    bool found = false;
    text_clear(&why);
    while (container_next(&reader, &image, &why))
        if (image.kind == kind && (!image.is_concatenated || fake_control.version >= 13040) &&
            is_usable(&image, capability) && (!found || score_of(&image) > score_of(chosen))) {
            *chosen = image;
            found = true;
        }
    return found;
}

bool fake_choose_image(struct span fatbin, unsigned capability, struct image *chosen) {
    return choose_of_kind(fatbin, IMAGE_CUBIN, capability, chosen) ||
           choose_of_kind(fatbin, IMAGE_PTX, capability, chosen);
}
