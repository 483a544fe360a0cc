/* Finds the listed CUDA images in a loaded file, by their content. */
#include "tools/warm/search.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/host_sections.h"
#include "fatbin/format/image_reader.h"
#include "registration/hooks/hooks.h"
#include "tools/preload/image_in_memory.h"
#include "tools/preload/imports.h"
#include "tools/preload/mapping.h"

typedef void found_fn(struct listed_image *image, const void *address);

/* A version or a wheel's hash may follow a library's name. */
static bool has_same_stem(const char *left, const char *right) {
    size_t length = strcspn(left, ".-");
    return length && length == strcspn(right, ".-") && strncmp(left, right, length) == 0;
}

static void try_image(struct span bytes, found_fn *found) {
    if (!bytes.size || !plan_has_size(bytes.size))
        return;
    struct image_identity identity = identify_image(LOAD_LIBRARY, bytes);
    for (identity.kind = LOAD_LIBRARY; identity.kind <= LOAD_MODULE; identity.kind++) {
        struct listed_image *image = plan_find(identity);
        if (image)
            found(image, bytes.data);
    }
}

/* Returns true if a CUDA image that was recorded in a file like this is not where it was. */
static bool try_offsets(const struct loaded_object *object, found_fn *found) {
    const char *name = path_basename(object->path);
    struct listed_image *image = NULL;
    bool is_any_missing = false;
    for (size_t i = 0; (image = plan_image_at(i)); i++) {
        uint64_t tried = UINT64_MAX;
        for (const struct warm_entry *entry = image->entries; entry < image->entries + image->count;
             entry++) {
            if (entry->offset == tried || !has_same_stem(entry->file, name))
                continue;
            tried = entry->offset;
            if (strcmp(entry->file, name) == 0 && entry->image.kind != LOAD_OTHER)
                image->has_its_file = true;
            if (entry->image.kind <= LOAD_MODULE)
                try_image(object_bytes(object, entry->offset, entry->image.size), found);
        }
        is_any_missing |= tried != UINT64_MAX && !image->is_found;
    }
    return is_any_missing;
}

static struct span wrappers_of(const struct loaded_object *object) {
    struct span bytes = mapping_open(object->path);
    struct span wrappers = {0};
    struct elf_frame file;
    struct text ignored;
    text_clear(&ignored);
    for (uint64_t i = 0, count = bytes.size && elf_frame_open(bytes, &file, &ignored)
                                     ? file.section_count
                                     : 0;
         i < count; i++) {
        Elf64_Shdr section = elf_frame_section_at(&file, i);
        if (strcmp(elf_frame_section_name(&file, &section), CUDA_WRAPPER_SECTION) == 0)
            wrappers = object_bytes(object, section.sh_addr, section.sh_size);
    }
    mapping_close(bytes);
    return wrappers;
}

/* These lead to every image that the file registers, wherever a new link has put it. */
static void try_wrappers(const struct loaded_object *object, found_fn *found) {
    struct span wrappers = wrappers_of(object);
    struct fatbin_wrapper wrapper;
    for (size_t at = 0; at + sizeof wrapper <= wrappers.size; at += sizeof(uint64_t)) {
        memcpy(&wrapper, wrappers.data + at, sizeof wrapper);
        uint64_t offset = (uintptr_t)wrapper.image - object->base;
        struct cursor header = cursor_at(object_bytes(object, offset, CONTAINER_HEADER_SIZE), 0);
        if (wrapper.magic == CUDA_WRAPPER_MAGIC && cursor_u32(&header) == CONTAINER_MAGIC &&
            !header.overrun)
            try_image(object_bytes(object, offset, image_in_memory(wrapper.image).size), found);
    }
}

/* A vendor's library has thousands of images and keeps its name, so it is read through only if it
 * is listed. */
void search_file(const struct loaded_object *object, found_fn *found) {
    if (try_offsets(object, found) || (plan_image_at(0) && is_program_s_file(object)))
        try_wrappers(object, found);
}
