/* Decides which files of an image's layers a container has, by the rules of OCI's image format. */
#include "fatbin/inspect/search/layout/layers.h"

#include "util/text.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

struct change {
    struct path_key key;
    /* The topmost layers that hide the path itself, and all that is below it; or 0. */
    unsigned replaced_by, emptied_by;
    const char *heir; /* a hard link that is left of the hidden file, until that has been read */
    bool has_had_heir;
};

static struct change *find_change(const struct layers *layers, struct span path) {
    return (struct change *)path_map_find(&layers->changes, path);
}

static struct change *add_change(struct layers *layers, const struct plain_path *path) {
    struct path_key *key =
        path_map_add(&layers->changes, plain_path_span(path), sizeof(struct change));
    layers->is_out_of_memory |= !key;
    return (struct change *)key;
}

static bool is_above(const struct layers *layers, unsigned number) {
    return number && number < layers->number;
}

static bool is_hidden(const struct layers *layers, const struct plain_path *plain) {
    struct span path = plain_path_span(plain);
    const struct change *change = find_change(layers, path);
    if (change && is_above(layers, change->replaced_by))
        return true;
    for (size_t end = 0; end < path.size; end++)
        if ((end == 0 || path.data[end] == '/') &&
            (change = find_change(layers, span_slice(path, 0, end))) &&
            is_above(layers, change->emptied_by))
            return true;
    return false;
}

static const struct change *hide(struct layers *layers, const struct plain_path *path,
                                 bool replaces, bool empties) {
    struct change *change = add_change(layers, path);
    if (change && replaces && !change->replaced_by)
        change->replaced_by = layers->number;
    if (change && empties && !change->emptied_by)
        change->emptied_by = layers->number;
    return change;
}

static void add_whiteout(struct layers *layers, struct plain_path *path, const char *name) {
    bool is_opaque = strcmp(name, OPAQUE_WHITEOUT) == 0;
    plain_path_add(path, "..");
    plain_path_add(path, is_opaque ? "" : after_prefix(name, WHITEOUT));
    hide(layers, path, !is_opaque, true);
}

/* A tar has a file's data under the first of its names alone. */
static void add_hard_link(struct layers *layers, const struct change *link, const char *to) {
    struct plain_path target = {0};
    plain_path_add(&target, to);
    struct change *change = is_hidden(layers, &target) ? add_change(layers, &target) : NULL;
    if (change && !change->has_had_heir) {
        change->heir = (const char *)link->key.path.data;
        change->has_had_heir = layers->has_orphans = true;
    }
}

static const char *take_heir(const struct layers *layers, const struct plain_path *path) {
    struct change *change = find_change(layers, plain_path_span(path));
    const char *heir = change ? change->heir : NULL;
    if (change)
        change->heir = NULL;
    return heir;
}

const char *layers_add(struct layers *layers, const struct member *member) {
    struct plain_path path = {0};
    const char *base = path_basename(member->name);
    plain_path_add(&path, member->name);
    if (after_prefix(base, WHITEOUT)) {
        add_whiteout(layers, &path, base);
        return NULL;
    }
    const struct change *change = hide(layers, &path, true, member->type != MEMBER_DIRECTORY);
    if (is_hidden(layers, &path))
        return member->type == MEMBER_FILE ? take_heir(layers, &path) : NULL;
    if (change && member->type == MEMBER_HARD_LINK)
        add_hard_link(layers, change, member->link);
    return member->type == MEMBER_FILE && !layers->is_second_pass ? member->name : NULL;
}

void layers_begin(struct layers *layers) {
    layers->number++;
    layers->has_orphans = layers->is_second_pass = false;
}

bool layers_begin_second_pass(struct layers *layers) {
    return layers->is_second_pass = layers->has_orphans && !layers->is_second_pass;
}
