/* Which image runs on which GPU, and what to say when none does. */
#include "fatbin/match.h"

#include "fatbin/container.h"

bool image_runs_on(const struct image *image, uint32_t sm) {
    struct sm_target target = image->target;
    if (image->kind != IMAGE_CUBIN && image->kind != IMAGE_PTX)
        return false;
    if (target.suffix == 'a')
        return target.number == sm;
    if (image->kind == IMAGE_PTX && !target.suffix)
        return target.number <= sm;
    return target.number / 10 == sm / 10 && target.number <= sm;
}

static uint64_t preference(const struct image *image) {
    uint64_t specificity = image->target.suffix == 'a' ? 2 : image->target.suffix == 'f';
    return (uint64_t)(image->kind == IMAGE_CUBIN) << 40 | (uint64_t)image->target.number << 2 |
           specificity;
}

bool match_choose(struct span container, uint32_t sm, struct image *chosen) {
    struct container_reader reader = container_read(container);
    struct text ignored;
    text_clear(&ignored);
    bool found = false;
    for (struct image image; container_next(&reader, &image, &ignored);)
        if (image_runs_on(&image, sm) && (!found || preference(&image) > preference(chosen))) {
            *chosen = image;
            found = true;
        }
    return found;
}

void match_remedy(uint32_t sm, struct text *out) {
    text_add(out, "Add -gencode arch=compute_%u,code=sm_%u.", sm, sm);
}

void match_explain_none(struct span container, uint32_t sm, struct text *out) {
    enum {
        MOST_LISTED = 24
    };
    struct container_reader reader = container_read(container);
    size_t count = 0;
    bool has_ptx = false;
    text_add(out, "it has ");
    for (struct image image; container_next(&reader, &image, out); count++) {
        has_ptx |= image.kind == IMAGE_PTX;
        if (count < MOST_LISTED) {
            text_add(out, "%s", count ? ", " : "");
            image_name(&image, out);
        }
    }
    if (count > MOST_LISTED)
        text_add(out, ", %zu more", count - MOST_LISTED);
    text_add(out, "%s.\n", has_ptx ? "" : " and no PTX");
    match_remedy(sm, out);
}
