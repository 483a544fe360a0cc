/* Which code object the fake HIP loads. It follows AMD's documented rules, and shares neither
 * fatbin/match nor the table of processors, so that a mistake there shows as a disagreement. */
#include "tests/fake/hip/choose_code_object.h"

#include "fatbin/format/image_reader.h"

#include <fnmatch.h>
#include <stdio.h>

/* The generic target that covers a processor, or null. */
static const char *generic_target_of(const char *processor) {
    static const struct {
        const char *members, *target;
    } families[] = {{"gfx90[02469c]", "gfx9-generic"},  {"gfx942", "gfx9-4-generic"},
                    {"gfx950", "gfx9-4-generic"},       {"gfx101[0-3]", "gfx10-1-generic"},
                    {"gfx103[0-6]", "gfx10-3-generic"}, {"gfx110[0-3]", "gfx11-generic"},
                    {"gfx115[0-4]", "gfx11-generic"},   {"gfx117[0-2]", "gfx11-7-generic"},
                    {"gfx120[01]", "gfx12-generic"},    {"gfx125[01]", "gfx12-5-generic"},
                    {"gfx1310", "gfx13-generic"}};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (fnmatch(families[i].members, processor, 0) == 0)
            return families[i].target;
    return NULL;
}

/* A feature that the code object states must be in the GPU's target ID, with the same sign. */
static bool gpu_allows(const char *gpu, const char *feature, enum feature setting) {
    char stated[16];
    snprintf(stated, sizeof stated, ":%s%c", feature, setting == FEATURE_ON ? '+' : '-');
    return setting == FEATURE_ANY || strstr(gpu, stated);
}

/* Of several that run, it takes the first that states the most features. */
static bool choose_for_processor(struct span code, const char *processor, const char *gpu,
                                 struct image *chosen) {
    struct image_reader reader = images_read(code);
    struct image image;
    struct text why;
    int best = -1;
    text_clear(&why);
    while (images_next(&reader, &image, &why)) {
        const struct target *target = &image.target;
        int stated = (target->sramecc != FEATURE_ANY) + (target->xnack != FEATURE_ANY);
        if (image.kind == IMAGE_CODE_OBJECT && strcmp(target->processor, processor) == 0 &&
            gpu_allows(gpu, "sramecc", target->sramecc) &&
            gpu_allows(gpu, "xnack", target->xnack) && stated > best) {
            *chosen = image;
            best = stated;
        }
    }
    return best >= 0;
}

bool fake_choose_code_object(struct span code, const char *gpu, struct image *chosen) {
    char processor[PROCESSOR_NAME_SIZE];
    snprintf(processor, sizeof processor, "%.*s", (int)strcspn(gpu, ":"), gpu);
    const char *generic = generic_target_of(processor);
    return choose_for_processor(code, processor, gpu, chosen) ||
           (generic && choose_for_processor(code, generic, gpu, chosen));
}
