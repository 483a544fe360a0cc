/* Walks the members of an ar archive. libelf cannot read thin ones. */
#include "fatbin/inspect/scan/archive.h"

#include "fatbin/inspect/scan/walk.h"

#include <ar.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_NAME_LENGTH = 4096
};

bool is_archive(struct span bytes) {
    return span_starts_with(bytes, ARMAG) || span_starts_with(bytes, THIN_MAGIC);
}

/* Reads digits that are padded with spaces. */
static bool read_decimal(struct span field, uint64_t *number) {
    return span_take_number(&field, number) && (field.size == 0 || field.data[0] == ' ');
}

/* GNU ends a name with a slash, and writes "/N" for one in the table. BSD writes "#1/N" for one of
 * N bytes that comes first in the data. */
bool archive_read_member(struct cursor *cursor, struct span long_names,
                         struct archive_member *member) {
    struct span header = cursor_take(cursor, sizeof(struct ar_hdr));
    struct span name = span_slice(header, 0, sizeof((struct ar_hdr){0}.ar_name));
    uint64_t number = 0;
    *member = (struct archive_member){.start = cursor->at};
    if (!span_is(span_from(header, offsetof(struct ar_hdr, ar_fmag)), ARFMAG) ||
        !read_decimal(span_slice(header, offsetof(struct ar_hdr, ar_size),
                                 sizeof((struct ar_hdr){0}.ar_size)),
                      &member->size))
        return false;
    struct span origin = span_from(name, 1);
    if (name.data[0] == '/' && read_decimal(span_cut(&origin, ':'), &number)) {
        read_decimal(origin, &member->origin);
        name = span_at_most(span_from(long_names, number), MAX_NAME_LENGTH);
        name = span_cut(&name, '\n');
        member->name = span_slice(name, 0, name.size - 1);
    } else if (span_starts_with(name, "#1/") && read_decimal(span_from(name, 3), &number) &&
               number <= member->size) {
        member->name =
            span_at_most(span_slice(cursor->bytes, member->start, number), MAX_NAME_LENGTH);
        member->start += number;
        member->size -= number;
    } else {
        member->is_table = name.data[0] == '/';
        member->name =
            span_cut(&name, member->is_table || !memchr(name.data, '/', name.size) ? ' ' : '/');
    }
    return true;
}

static void walk_external_member(struct region *region, uint64_t origin) {
    struct cursor cursor = cursor_at(region_bytes(region), origin);
    struct archive_member member = {.size = region->end};
    if (origin && (!archive_read_member(&cursor, (struct span){0}, &member) ||
                   !span_holds(cursor.bytes, member.start, member.size))) {
        file_add_problem(region, origin, "it has changed since the thin archive was made");
        return;
    }
    region->end = member.start + member.size;
    walk_file(region, member.start);
}

/* The member's name is its path, relative to the archive's directory. A member is never a thin
 * archive itself, since ar flattens those. */
static void walk_thin_member(struct region *region, uint64_t header_at, uint64_t origin) {
    fatrt_file *file = region->file;
    if (!file->path || region->depth > 1) {
        file_add_problem(region, header_at, "a thin archive must be a file beside its members");
        return;
    }
    const char *slash = strrchr(file->path, '/');
    int directory = slash && region->member[0] != '/' ? (int)(slash + 1 - file->path) : 0;
    char *path = NULL;
    if (asprintf(&path, "%.*s%s", directory, file->path, region->member) < 0) {
        file->out_of_memory = true;
        return;
    }
    size_t found_before = file->info.container_count;
    struct mapped_file *mapping = NULL;
    int error = file_add_mapping(file, path, &mapping);
    free(path);
    if (error) {
        file_add_problem(region, header_at, "cannot read it: %s",
                         error == ESPIPE ? "it is not a regular file" : error_text(error));
        return;
    }
    region->mapping = mapping;
    region->end = mapping->bytes.size;
    walk_external_member(region, origin);
    if (file->info.container_count == found_before && !mapped_file_has_changed(mapping))
        file_drop_mapping(file);
}

void walk_archive(const struct region *outer, uint64_t offset) {
    bool thin = span_starts_with(region_from(outer, offset), THIN_MAGIC);
    struct span long_names = {0};
    if (outer->depth == MAX_NESTING) {
        file_add_problem(outer, offset, "archives are nested beyond the limit of %d", MAX_NESTING);
        return;
    }
    for (uint64_t at = offset + SARMAG; at < outer->end && !outer->file->out_of_memory;) {
        struct cursor cursor = cursor_at(region_bytes(outer), at);
        struct archive_member member;
        if (!archive_read_member(&cursor, long_names, &member)) {
            file_add_problem(outer, at, "the header of an archive member is cut short or damaged");
            walk_search(outer, at);
            return;
        }
        struct region region = *outer;
        bool inside = !thin || member.is_table;
        region.member = file_keep_string(region.file, member.name);
        region.depth++;
        if (inside && !span_holds(cursor.bytes, member.start, member.size))
            file_add_problem(&region, at,
                             "it is cut short: the member runs past the archive's end");
        else
            region.end = member.start + (inside ? member.size : 0);
        uint64_t next = region.end + (region.end - offset) % 2;
        if (span_is(member.name, "//"))
            long_names = region_from(&region, member.start);
        else if (!inside)
            walk_thin_member(&region, at, member.origin);
        else if (!member.is_table)
            walk_file(&region, member.start);
        mapped_file_touch(outer->mapping, 0);
        at = next;
    }
}
