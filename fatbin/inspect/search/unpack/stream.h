/* A stream gives the bytes of a file, a member or a decompressor in chunks. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_STREAM_H
#define FATBIN_INSPECT_SEARCH_UNPACK_STREAM_H

#include "util/attributes.h"
#include "util/span.h"

#define UNKNOWN_SIZE UINT64_MAX

/* A range of an open file. */
struct extent {
    int file;
    uint64_t offset, size;
};

/* The bytes that a package, with all that is nested in it, may still produce. */
struct budget {
    uint64_t to_read;   /* by any stream */
    uint64_t to_unpack; /* into scratch files */
};

/* Raises the budget for a package, or a part of one, of this size. */
void budget_grant(struct budget *budget, uint64_t size);
struct budget budget_for(uint64_t size);

struct stream {
    /* Returns the count of bytes, which is 0 only at the end or after a failure. */
    size_t (*produce)(struct stream *self, uint8_t *room, size_t size);
    struct budget *budget;
    struct extent extent; /* of a stream that can seek */
    bool can_seek;
    uint64_t size;   /* that it declares, or UNKNOWN_SIZE */
    uint64_t offset; /* of the next byte to produce */
    uint8_t *buffer;
    struct span unread; /* in the buffer */
    bool is_at_end, has_failed, is_reported;
    struct stream *cause; /* the stream whose failure is also this one's, or null */
    char why[256];
};

struct stream stream_of_extent(struct extent extent, struct budget *budget);
struct stream stream_of_pipe(int file, struct budget *budget);
void stream_close(struct stream *stream);

/* The next chunk, which has 64 KiB unless it is the last. What came before a failure is given all
 * the same. A chunk is valid until the stream is read again. */
struct span stream_peek(struct stream *stream);
struct span stream_take(struct stream *stream);

/* Reads to the end, where the checksums are. */
void stream_drain(struct stream *stream);
void stream_seek(struct stream *stream, uint64_t offset);

/* These keep a stream's first failure, and return false. */
bool stream_fail(struct stream *stream, const char *format, ...) PRINTF_LIKE(2);
bool stream_fail_with(struct stream *stream, struct stream *cause);
bool stream_fail_cut_short(struct stream *stream);

/* Fails the stream unless the budget allows reading that much more. */
bool stream_may_read(struct stream *stream, uint64_t size);
/* The same for unpacking. */
bool stream_may_unpack(struct stream *stream, uint64_t size);

#endif
