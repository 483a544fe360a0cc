/* Reads what is in packages and compressed files, however they are nested. */
#include "fatbin/inspect/search/unpack/package.h"

#include "fatbin/inspect/search/layout/layers.h"
#include "fatbin/inspect/search/layout/parts.h"
#include "fatbin/inspect/search/unpack/filter.h"
#include "fatbin/inspect/search/unpack/scratch_stream.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PACKAGE_NESTING = 4,
    MAX_FILTERS = 4
};

void package_report(const struct item *item, struct stream *stream) {
    bool is_new = stream->has_failed;
    for (struct stream *failed = stream; stream->has_failed && failed; failed = failed->cause) {
        is_new &= !failed->is_reported;
        failed->is_reported = true;
    }
    if (is_new)
        search_error(item->search, item->path, "%s", stream->why);
}

void package_announce(const struct item *item) {
    const fatrt_search_options *options = &item->search->options;
    if (item->depth == 0 && options->on_package)
        options->on_package(options->user, item->path);
}

void package_read_member(const struct item *package, const char *name, struct stream *stream) {
    struct search *search = package->search;
    char *path = NULL;
    if (asprintf(&path, "%s/%s", package->path, name) < 0) {
        search_error(search, package->path, "out of memory");
        return;
    }
    search_progress(search, path, 0, 0);
    if (!fatrt_search_excludes(&search->options, path))
        package_read(
            &(struct item){
                .search = search, .path = path, .name = name, .depth = package->depth + 1},
            stream);
    else if (content_of(stream_peek(stream), name, false).kind != CONTENT_OTHER ||
             stream->has_failed)
        search_excluded(search, path);
    free(path);
}

static struct item payload_of(const struct item *package, const char *name) {
    return (struct item){.search = package->search,
                         .path = package->path,
                         .name = name,
                         .depth = package->depth,
                         .is_payload = true};
}

/* A deb and a conda package have the files that they install in one archive, and their metadata in
 * another. Null for other packages. */
struct inner_archives {
    const char *payload, *metadata;
};

static const struct inner_archives *inner_archives_of(const struct item *item,
                                                      enum content_kind kind) {
    static const struct inner_archives deb = {"data.tar*", "control.tar*"};
    static const struct inner_archives conda = {"pkg-*.tar*", "info-*.tar*"};
    return kind == CONTENT_DEB                                             ? &deb
           : kind == CONTENT_ZIP && fnmatch("*.conda", item->name, 0) == 0 ? &conda
                                                                           : NULL;
}

static void read_inner_archives(const struct item *item, struct member_reader *reader,
                                const struct inner_archives *inner) {
    bool has_payload = false;
    for (struct member member; !item->search->is_stopped && member_reader_next(reader, &member);
         stream_close(&member.stream)) {
        if (member.type != MEMBER_FILE || fnmatch(inner->metadata, member.name, FNM_PATHNAME) == 0)
            continue;
        if (fnmatch(inner->payload, member.name, FNM_PATHNAME) == 0) {
            struct item payload = payload_of(item, member.name);
            package_read(&payload, &member.stream);
            has_payload = true;
        } else {
            package_read_member(item, member.name, &member.stream);
        }
    }
    if (!has_payload && !item->search->is_stopped)
        stream_fail(reader->source, "it is cut short or damaged: it has no member %s",
                    inner->payload);
}

static void read_members(const struct item *item, struct member_reader *reader) {
    struct parts parts = {0};
    bool may_be_image = reader->format == CONTENT_TAR && !item->is_payload;
    reader->may_lack_end_mark = item->has_known_size;
    for (struct member member; !item->search->is_stopped && member_reader_next(reader, &member);
         stream_close(&member.stream)) {
        const char *name = item->layers                 ? layers_add(item->layers, &member)
                           : member.type == MEMBER_FILE ? member.name
                                                        : NULL;
        if (!(may_be_image && parts_set_aside(&parts, item, &member)) && name)
            package_read_member(item, name, &member.stream);
    }
    /* Without its manifest, the layers of an image that is cut short would mislead. */
    if (!reader->source->has_failed)
        parts_read(&parts, item, reader->source->budget);
    parts_free(&parts);
}

static void read_archive(const struct item *item, struct stream *stream, struct content content) {
    const struct inner_archives *inner = inner_archives_of(item, content.kind);
    struct member_reader reader;
    if (member_reader_open(&reader, stream, content)) {
        if (inner)
            read_inner_archives(item, &reader, inner);
        else
            read_members(item, &reader);
    }
    member_reader_close(&reader);
}

/* For code, which is mapped, and for a zip, which is read from its end. */
static void unpack_and_read(const struct item *item, struct stream *stream,
                            struct content content) {
    struct scratch scratch = {0};
    struct extent extent;
    char location[64];
    if (!scratch_append(&scratch, stream, MAX_MEMBER_GIB, item->search, item->path, &extent)) {
        scratch_close(&scratch);
        return;
    }
    if (content.kind == CONTENT_CODE) {
        snprintf(location, sizeof location, "/proc/self/fd/%d", extent.file);
        search_plain_file(item->search, location, item->path, item->is_named);
    } else {
        struct stream copy = stream_of_extent(extent, stream->budget);
        read_archive(item, &copy, content);
        package_report(item, &copy);
        stream_close(&copy);
    }
    scratch_close(&scratch);
}

static void read_filtered(struct item item, struct stream *stream, struct content content) {
    struct filter filter;
    if (item.filters++ == MAX_FILTERS) {
        stream_fail(stream, "compression is nested beyond the limit of %d", MAX_FILTERS);
        return;
    }
    filter_open(&filter, stream, content);
    package_read(&item, &filter.stream);
    filter_close(&filter);
}

static void read_package(const struct item *item, struct stream *stream, struct content content) {
    if (item->depth == MAX_PACKAGE_NESTING) {
        stream_fail(stream, "packages are nested beyond the limit of %d", MAX_PACKAGE_NESTING);
        return;
    }
    if (!item->is_payload)
        package_announce(item);
    if (content.kind == CONTENT_RPM)
        read_filtered(payload_of(item, ""), stream, content);
    else if (content.kind == CONTENT_ZIP && !stream->can_seek)
        unpack_and_read(item, stream, content);
    else
        read_archive(item, stream, content);
}

void package_read(const struct item *item, struct stream *stream) {
    struct span start = stream_peek(stream);
    struct content content = content_of(start, item->name, item->filters > 0);
    if (content.kind == CONTENT_COMPRESSED)
        read_filtered(*item, stream, content);
    else if (item->is_payload && content.kind != CONTENT_TAR && content.kind != CONTENT_CPIO)
        stream_fail(stream, "the archive of its files is %s",
                    start.size ? "damaged or encrypted, or its format or compression is unknown"
                               : "missing or empty");
    else if (content_is_packed(content))
        read_package(item, stream, content);
    else if (content.kind == CONTENT_CODE)
        unpack_and_read(item, stream, content);
    else if (content.kind == CONTENT_UNREADABLE)
        stream_fail(stream, "%s", content.why);
    else if (item->is_named)
        stream_fail(stream, "what it holds is not GPU code, an ELF file or an archive");
    package_report(item, stream);
}
