/* Reads the units of a device link from the inputs of `fatrt embed`. */
#ifndef TOOLS_CLI_EMBED_LINK_UNITS_H
#define TOOLS_CLI_EMBED_LINK_UNITS_H

#include "backend/cuda/link/link.h"
#include "fatbin/inspect/mapped_file.h"

enum {
    MAX_LINKED_IMAGES = 4096 /* they are compared in pairs */
};

struct input_file {
    const char *path;
    struct mapped_file mapping;
    bool is_linked; /* its code goes through the link, and is not stored as it is */
};

struct unit_image {
    struct link_input input;
    uint64_t hash, definitions_hash;
};

/* The images of one container or standalone file that a linker takes. They are builds of the same
 * code. */
struct link_unit {
    struct input_file *file;
    const char *name;
    struct blob images; /* of struct unit_image */
    bool is_member;     /* of an archive, so it is linked only if it is needed */
    bool is_used;
    size_t part; /* the index of the first unit that is a build of the same code */
};

/* Starts zeroed. It points into the files' mappings. */
struct link_units {
    struct blob list;
    struct string_set names;
    const char *executable; /* an input with a cubin that is not relocatable, or null */
    size_t image_count;
    bool has_link_only_file, failed;
};

/* Null past the last. */
static inline struct link_unit *link_unit_at(const struct link_units *units, size_t index) {
    return blob_item(&units->list, index, sizeof(struct link_unit));
}

static inline struct unit_image *unit_image_at(const struct link_unit *unit, size_t index) {
    return blob_item(&unit->images, index, sizeof(struct unit_image));
}

/* Adds nothing for a file with no such images. Prints an error for a damaged object, archive or
 * LTO-IR file; other damage is found when the file is stored. */
bool link_units_add(struct link_units *units, struct input_file *file);

void link_units_free(struct link_units *units);

#endif
