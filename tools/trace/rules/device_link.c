/* Finds relocatable device code that was device-linked into two loaded files. */
#include "tools/trace/rules/device_link.h"

#include "util/process/dynamic_section.h"
#include "util/span.h"

/* A device link defines one such function for each object that it has linked. */
#define REGISTRATION_PREFIX "__cudaRegisterLinkedBinary_"

struct search {
    const struct loaded_object *object;
    const char *name;
    struct loaded_object *twin;
};

static bool take_if_twin(const struct loaded_object *other, void *state) {
    const struct search *search = state;
    *search->twin = *other;
    return other->start != search->object->start && object_function(other, search->name);
}

bool device_link_find_twin(const struct loaded_object *object, struct loaded_object *twin) {
    struct span names = {dynamic_table(object->dynamic, object->base, DT_STRTAB),
                         dynamic_value(object->dynamic, DT_STRSZ)};
    for (const uint8_t *at; names.data && (at = span_find(names, REGISTRATION_PREFIX));
         names = span_from(names, (size_t)(at + 1 - names.data)))
        if (object_function(object, (const char *)at) &&
            objects_any(take_if_twin, &(struct search){object, (const char *)at, twin}))
            return true;
    return false;
}
