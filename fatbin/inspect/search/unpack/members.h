/* Reads the members of an archive from a stream, with libarchive. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_MEMBERS_H
#define FATBIN_INSPECT_SEARCH_UNPACK_MEMBERS_H

#include "fatbin/inspect/search/content.h"
#include "fatbin/inspect/search/unpack/stream.h"

#include <locale.h>

/* Damage to the archive fails `source`, and damage to one member of a zip only its stream. */
struct member_reader {
    struct archive *archive;
    struct stream *source;
    enum content_kind format;
    locale_t utf8;
    uint64_t first_data_at; /* in a zip, until its first member is read; else 0 */
    bool has_hit_end;       /* libarchive has asked for more than the source has */
    bool may_lack_end_mark; /* of a tar. The caller sets this if it knows that nothing is lost. */
};

enum member_type {
    MEMBER_FILE,
    MEMBER_DIRECTORY,
    MEMBER_HARD_LINK,
    MEMBER_SYMBOLIC_LINK,
    MEMBER_OTHER
};

/* The strings are valid until the next member is read. */
struct member {
    struct stream stream; /* of a file. It comes first, so that its producer finds the rest. */
    struct member_reader *reader;
    enum member_type type;
    const char *name; /* without a leading "./" or "/" */
    const char *link; /* its target */
};

/* The source of a zip must be able to seek. For CONTENT_COMPRESSED and CONTENT_RPM, the one member
 * is the data inside. Close the reader after a failure too. */
bool member_reader_open(struct member_reader *reader, struct stream *source,
                        struct content content);
void member_reader_close(struct member_reader *reader);

/* False at the end, or if the source has failed. Close the member's stream after use. */
bool member_reader_next(struct member_reader *reader, struct member *member);

#endif
