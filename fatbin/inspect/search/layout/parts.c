/* Sets aside the members of a tar that may be parts of a container image. */
#include "fatbin/inspect/search/layout/parts.h"

#include "fatbin/inspect/search/layout/saved_image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_LINKS = 8
};

struct part {
    struct path_key key;
    struct part *next;
    struct extent extent;
    struct part *target; /* of a link */
    bool is_present;     /* and not only the target of a link */
    bool is_claimed;     /* by an image; for a directory, with all that is in it */
};

struct tar_layout {
    struct layout layout;
    struct parts *parts;
    struct plain_path root;
};

static struct part *find_part(const struct parts *parts, struct span path) {
    return (struct part *)path_map_find(&parts->by_path, path);
}

static struct part *add_part(struct parts *parts, const struct plain_path *path) {
    return (struct part *)path_map_add(&parts->by_path, plain_path_span(path), sizeof(struct part));
}

static bool may_be_part(struct member *member) {
    const char *base = path_basename(member->name);
    if (member->type == MEMBER_DIRECTORY || member->type == MEMBER_OTHER)
        return false;
    if (saved_image_is_marked_by(base) || strstr(base, ".tar") || strstr(base, ".tgz") ||
        strstr(member->name, IMAGE_BLOBS "/sha"))
        return true;
    if (member->type != MEMBER_FILE || strchr(base, '.'))
        return false;
    enum content_kind kind = content_of(stream_peek(&member->stream), base, false).kind;
    return kind == CONTENT_TAR || kind == CONTENT_COMPRESSED;
}

/* Docker saves a layer that occurs twice as a symbolic link to the first. */
static bool keep_link(struct parts *parts, struct part *part, const struct member *member) {
    struct plain_path target = {0};
    if (member->type == MEMBER_SYMBOLIC_LINK && member->link[0] != '/') {
        plain_path_add(&target, member->name);
        plain_path_add(&target, "..");
    }
    return plain_path_add(&target, member->link) && (part->target = add_part(parts, &target));
}

static bool keep_data(struct parts *parts, struct part *part, const struct item *tar,
                      struct stream *stream) {
    part->extent = stream->extent;
    return stream->can_seek || scratch_append(&parts->scratch, stream, MAX_PACKAGE_GIB, tar->search,
                                              tar->path, &part->extent);
}

bool parts_set_aside(struct parts *parts, const struct item *tar, struct member *member) {
    struct plain_path path = {0};
    if (!may_be_part(member))
        return false;
    plain_path_add(&path, member->name);
    struct part *part = add_part(parts, &path);
    if (!part) {
        search_error(tar->search, tar->path, "out of memory");
        return true;
    }
    /* A later member of the same name replaces the earlier one. */
    part->target = NULL;
    part->is_present = member->type == MEMBER_FILE ? keep_data(parts, part, tar, &member->stream)
                                                   : keep_link(parts, part, member);
    if (!part->next && part != parts->last) {
        *(parts->last ? &parts->last->next : &parts->first) = part;
        parts->last = part;
    }
    if (member->stream.has_failed) {
        member->stream.unread.size = 0;
        return false; /* which reports the failure under the member's name */
    }
    return true;
}

static int open_part(struct layout *layout, const char *name, struct extent *extent) {
    const struct tar_layout *tar = (const struct tar_layout *)layout;
    struct plain_path path = tar->root;
    struct part *part =
        plain_path_add(&path, name) ? find_part(tar->parts, plain_path_span(&path)) : NULL;
    for (unsigned links = 0; part && part->target && links < MAX_LINKS; links++) {
        part->is_claimed = true;
        part = part->target;
    }
    if (!part || !part->is_present || part->target)
        return ENOENT;
    part->is_claimed = true;
    *extent = part->extent;
    extent->file = fcntl(extent->file, F_DUPFD_CLOEXEC, 0);
    return extent->file < 0 ? errno : 0;
}

static void read_layout(struct parts *parts, const struct item *tar, const char *mark,
                        struct budget *budget) {
    struct tar_layout layout = {.layout = {.open = open_part, .budget = budget}, .parts = parts};
    struct item item = *tar;
    char *path = NULL;
    plain_path_add(&layout.root, mark);
    plain_path_add(&layout.root, "..");
    if (asprintf(&path, "%s%s%s", tar->path, layout.root.length ? "/" : "", layout.root.chars) <
        0) {
        search_error(tar->search, tar->path, "out of memory");
        return;
    }
    item.path = path;
    if (saved_image_read(&item, &layout.layout) && plain_path_add(&layout.root, IMAGE_BLOBS)) {
        struct part *blobs = add_part(parts, &layout.root);
        if (blobs)
            blobs->is_claimed = true;
    }
    free(path);
}

static bool is_claimed(const struct parts *parts, const struct part *part) {
    struct span path = part->key.path;
    const struct part *directory = NULL;
    for (size_t end = 0; end < path.size; end++)
        if (path.data[end] == '/' && (directory = find_part(parts, span_slice(path, 0, end))) &&
            directory->is_claimed)
            return true;
    return part->is_claimed;
}

void parts_read(struct parts *parts, const struct item *tar, struct budget *budget) {
    for (struct part *part = parts->first; part && !tar->search->is_stopped; part = part->next) {
        const char *name = (const char *)part->key.path.data;
        if (!part->is_claimed && saved_image_is_marked_by(path_basename(name)))
            read_layout(parts, tar, name, budget);
    }
    for (struct part *part = parts->first; part && !tar->search->is_stopped; part = part->next) {
        if (!part->is_present || part->target || is_claimed(parts, part))
            continue;
        struct stream stream = stream_of_extent(part->extent, budget);
        package_read_member(tar, (const char *)part->key.path.data, &stream);
        stream_close(&stream);
    }
}

void parts_free(struct parts *parts) {
    path_map_free(&parts->by_path);
    scratch_close(&parts->scratch);
}
