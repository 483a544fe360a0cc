/* Reads the members of an archive from a stream, with libarchive. */
#include "fatbin/inspect/search/unpack/members.h"

#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <stdio.h>

enum {
    ZIP_NAME_LENGTH_AT = 26
};

static la_ssize_t read_source(struct archive *archive, void *user, const void **data) {
    struct member_reader *reader = user;
    struct span chunk = stream_take(reader->source);
    (void)archive;
    *data = chunk.data;
    reader->has_hit_end = chunk.size == 0;
    return chunk.size == 0 && reader->source->has_failed ? ARCHIVE_FATAL : (la_ssize_t)chunk.size;
}

static la_int64_t seek_source(struct archive *archive, void *user, la_int64_t offset, int whence) {
    struct stream *source = ((struct member_reader *)user)->source;
    uint64_t base = whence == SEEK_END   ? source->size
                    : whence == SEEK_CUR ? source->offset - source->unread.size
                                         : 0;
    (void)archive;
    if (base + (uint64_t)offset > source->size)
        return ARCHIVE_FATAL;
    stream_seek(source, base + (uint64_t)offset);
    return (la_int64_t)source->offset;
}

/* It stops at the end, so that libarchive notices what is missing. */
static la_int64_t skip_source(struct archive *archive, void *user, la_int64_t count) {
    struct stream *source = ((struct member_reader *)user)->source;
    uint64_t before = source->offset - source->unread.size;
    (void)archive;
    stream_seek(source, before + (uint64_t)count);
    return (la_int64_t)(source->offset - before);
}

static bool fail_to_unpack(const struct member_reader *reader, struct stream *stream) {
    const char *cause = archive_error_string(reader->archive);
    if (reader->has_hit_end && reader->format != CONTENT_ZIP)
        return stream_fail_cut_short(stream);
    cause = cause ? cause : "the data is damaged";
    return stream_fail(stream, "cannot unpack it: %.*s", (int)strcspn(cause, "\n"), cause);
}

static bool fail_in_directory(const struct member_reader *reader) {
    return stream_fail(
        reader->source,
        "cannot read the zip file's directory, at its end: it is cut short or damaged");
}

/* libarchive warns here if it would run a program for want of a library, so a warning is a refusal.
 * A filter that is appended runs once, where one that bids would run again on its own output, out
 * of the budget's sight. The one for compress crashes if it is appended. */
static int support_filter(struct archive *archive, int filter) {
    int status = filter == ARCHIVE_FILTER_COMPRESS ? archive_read_support_filter_compress(archive)
                 : filter == ARCHIVE_FILTER_BZIP2  ? archive_read_support_filter_bzip2(archive)
                 : filter == ARCHIVE_FILTER_XZ     ? archive_read_support_filter_xz(archive)
                 : filter == ARCHIVE_FILTER_LZMA   ? archive_read_support_filter_lzma(archive)
                 : filter == ARCHIVE_FILTER_LZIP   ? archive_read_support_filter_lzip(archive)
                 : filter == ARCHIVE_FILTER_LZ4    ? archive_read_support_filter_lz4(archive)
                 : filter == ARCHIVE_FILTER_ZSTD   ? archive_read_support_filter_zstd(archive)
                                                   : archive_read_support_filter_rpm(archive);
    if (status == ARCHIVE_OK && filter != ARCHIVE_FILTER_COMPRESS)
        status = archive_read_append_filter(archive, filter);
    return status;
}

/* The zip reader that streams is left out, since it takes a zip that is cut short for whole. */
static bool support(struct archive *archive, struct content content) {
    switch (content.kind) {
    case CONTENT_ZIP:
        return archive_read_support_format_zip_seekable(archive) == ARCHIVE_OK;
    case CONTENT_TAR: /* without the option, a block of zeros would hide all that follows it */
        return archive_read_support_format_tar(archive) == ARCHIVE_OK &&
               archive_read_set_options(archive, "tar:read_concatenated_archives") == ARCHIVE_OK;
    case CONTENT_CPIO:
        return archive_read_support_format_cpio(archive) == ARCHIVE_OK;
    case CONTENT_DEB:
        return archive_read_support_format_ar(archive) == ARCHIVE_OK;
    default:
        return archive_read_support_format_raw(archive) == ARCHIVE_OK &&
               support_filter(archive, content.filter) == ARCHIVE_OK;
    }
}

static uint64_t first_data_offset(struct span zip) {
    struct cursor header = cursor_at(zip, ZIP_NAME_LENGTH_AT);
    uint64_t name_length = cursor_u16(&header);
    uint64_t extra_length = cursor_u16(&header);
    return span_starts_with(zip, "PK\3\4") ? header.at + name_length + extra_length : 0;
}

bool member_reader_open(struct member_reader *reader, struct stream *source,
                        struct content content) {
    bool is_zip = content.kind == CONTENT_ZIP;
    *reader = (struct member_reader){
        .archive = archive_read_new(), .source = source, .format = content.kind};
    if (!reader->archive)
        return stream_fail(source, "out of memory");
    if (!support(reader->archive, content))
        return stream_fail(source, "this system's libarchive was built without its compression");
    if (is_zip) {
        reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        reader->first_data_at = first_data_offset(stream_peek(source));
        archive_read_set_seek_callback(reader->archive, seek_source);
    }
    if (archive_read_open2(reader->archive, reader, NULL, read_source,
                           source->can_seek ? skip_source : NULL, NULL) == ARCHIVE_OK)
        return true;
    return is_zip ? fail_in_directory(reader) : fail_to_unpack(reader, source);
}

void member_reader_close(struct member_reader *reader) {
    archive_read_free(reader->archive);
    if (reader->utf8)
        freelocale(reader->utf8);
}

static size_t read_member(struct stream *stream, uint8_t *room, size_t size) {
    const struct member_reader *reader = ((struct member *)stream)->reader;
    la_ssize_t count = archive_read_data(reader->archive, room, size);
    if (count >= 0)
        return (size_t)count;
    if (reader->format != CONTENT_ZIP)
        fail_to_unpack(reader, reader->source);
    if (reader->source->has_failed)
        stream_fail_with(stream, reader->source);
    else
        fail_to_unpack(reader, stream);
    return 0;
}

static void open_stream(struct member *member, struct archive_entry *entry) {
    const struct member_reader *reader = member->reader;
    struct stream *source = reader->source;
    uint64_t at = (uint64_t)archive_filter_bytes(reader->archive, 0);
    uint64_t size =
        archive_entry_size_is_set(entry) ? (uint64_t)archive_entry_size(entry) : UNKNOWN_SIZE;
    bool is_stored_whole = reader->format == CONTENT_TAR && archive_entry_sparse_count(entry) == 0;
    if (is_stored_whole && source->can_seek && at <= source->size && size <= source->size - at) {
        struct extent extent = {source->extent.file, source->extent.offset + at, size};
        member->stream = stream_of_extent(extent, source->budget);
        return;
    }
    member->stream =
        (struct stream){.produce = read_member, .budget = source->budget, .size = size};
    if (archive_entry_is_encrypted(entry))
        stream_fail(&member->stream, "it is encrypted");
    else if (is_stored_whole && !source->can_seek && size != UNKNOWN_SIZE &&
             !stream_may_read(source, size))
        stream_fail_with(&member->stream, source);
}

/* Of a file's hard links in a cpio archive, only the last has its data. */
static enum member_type type_of(struct archive_entry *entry) {
    if (archive_entry_size(entry) == 0 && archive_entry_hardlink(entry))
        return MEMBER_HARD_LINK;
    switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
        return MEMBER_DIRECTORY;
    case AE_IFLNK:
        return archive_entry_symlink(entry) ? MEMBER_SYMBOLIC_LINK : MEMBER_OTHER;
    case AE_IFREG:
    case 0:
        return archive_entry_size(entry) == 0 && archive_entry_nlink(entry) > 1 ? MEMBER_OTHER
                                                                                : MEMBER_FILE;
    default:
        return MEMBER_OTHER;
    }
}

/* libarchive loses a zip's name that the locale cannot spell. */
static int read_header(const struct member_reader *reader, struct archive_entry **entry,
                       const char **name) {
    locale_t before = uselocale(reader->utf8);
    int status = archive_read_next_header(reader->archive, entry);
    *name = status == ARCHIVE_OK || status == ARCHIVE_WARN ? archive_entry_pathname(*entry) : NULL;
    uselocale(before);
    return status;
}

/* libarchive accepts a tar that is cut between two members. */
static bool has_end_mark(const struct member_reader *reader) {
    return reader->format != CONTENT_TAR || reader->may_lack_end_mark ||
           archive_filter_bytes(reader->archive, 0) -
                   archive_read_header_position(reader->archive) >=
               TAR_BLOCK;
}

/* In a zip that is cut short, libarchive may find the directory of a zip that is stored in it. */
static bool starts_at_first_member(struct member_reader *reader, struct archive_entry *entry) {
    uint64_t expected = reader->first_data_at;
    reader->first_data_at = 0;
    return !expected || (entry && (archive_entry_filetype(entry) == AE_IFLNK ||
                                   (uint64_t)archive_filter_bytes(reader->archive, 0) == expected));
}

bool member_reader_next(struct member_reader *reader, struct member *member) {
    struct stream *source = reader->source;
    struct archive_entry *entry = NULL;
    const char *name = NULL;
    if (source->has_failed && (source->is_reported || reader->has_hit_end))
        return false;
    int status = read_header(reader, &entry, &name);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)
        return fail_to_unpack(reader, source);
    if (!starts_at_first_member(reader, status == ARCHIVE_EOF ? NULL : entry))
        return fail_in_directory(reader);
    if (status == ARCHIVE_EOF) {
        stream_drain(source);
        return !has_end_mark(reader) && stream_fail_cut_short(source);
    }
    name = name ? name : "(unreadable name)";
    while (name[0] == '/' || (name[0] == '.' && name[1] == '/'))
        name++;
    *member = (struct member){.reader = reader, .type = type_of(entry), .name = name, .link = ""};
    if (member->type == MEMBER_HARD_LINK)
        member->link = archive_entry_hardlink(entry);
    else if (member->type == MEMBER_SYMBOLIC_LINK)
        member->link = archive_entry_symlink(entry);
    if (strlen(name) >= PATH_MAX || strlen(member->link) >= PATH_MAX)
        return stream_fail(source, "a member's name is beyond the limit of %d bytes", PATH_MAX - 1);
    open_stream(member, entry);
    return true;
}
