/* A stream gives the bytes of a file, a member or a decompressor in chunks. */
#include "fatbin/inspect/search/unpack/stream.h"

#include "fatbin/inspect/search/content.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CHUNK = START_SIZE,
    /* Libraries shrink 2 to 20 times. */
    UNPACK_BASE = 256 << 20,
    UNPACK_FACTOR = 100,
    /* Other data, which a tar makes us decompress too, may shrink far more. */
    READ_BASE = 1 << 30,
    READ_FACTOR = 1000
};

void budget_grant(struct budget *budget, uint64_t size) {
    budget->to_read += READ_FACTOR * size;
    budget->to_unpack += UNPACK_FACTOR * size;
}

struct budget budget_for(uint64_t size) {
    struct budget budget = {READ_BASE, UNPACK_BASE};
    budget_grant(&budget, size);
    return budget;
}

bool stream_may_read(struct stream *stream, uint64_t size) {
    return size <= stream->budget->to_read ||
           stream_fail(stream,
                       "it decompresses to more than the limit, which is 1 GiB plus %d times the "
                       "package's size; unpack it yourself",
                       READ_FACTOR);
}

bool stream_may_unpack(struct stream *stream, uint64_t size) {
    return size <= stream->budget->to_unpack ||
           stream_fail(stream,
                       "it is beyond the limit for all that is unpacked from one package, which is "
                       "256 MiB plus %d times the package's size; unpack it yourself",
                       UNPACK_FACTOR);
}

static size_t read_file(struct stream *stream, uint8_t *room, size_t size) {
    uint64_t left = stream->size - stream->offset;
    size = size < left ? size : (size_t)left;
    if (size == 0)
        return 0;
    int file = stream->extent.file;
    ssize_t count = TEMP_FAILURE_RETRY(
        stream->can_seek ? pread(file, room, size, (off_t)(stream->extent.offset + stream->offset))
                         : read(file, room, size));
    if (count < 0)
        stream_fail(stream, "cannot read it: %s", error_text(errno));
    return count < 0 ? 0 : (size_t)count;
}

struct stream stream_of_extent(struct extent extent, struct budget *budget) {
    return (struct stream){.produce = read_file,
                           .budget = budget,
                           .extent = extent,
                           .can_seek = true,
                           .size = extent.size};
}

struct stream stream_of_pipe(int file, struct budget *budget) {
    return (struct stream){
        .produce = read_file, .budget = budget, .extent.file = file, .size = UNKNOWN_SIZE};
}

void stream_close(struct stream *stream) {
    free(stream->buffer);
    stream->buffer = NULL;
}

struct span stream_peek(struct stream *stream) {
    if (stream->unread.size || stream->is_at_end || stream->has_failed)
        return stream->unread;
    if (!stream->buffer && !(stream->buffer = malloc(CHUNK)))
        stream_fail(stream, "out of memory");
    size_t size = 0;
    while (size < CHUNK && !stream->is_at_end && !stream->has_failed) {
        size_t count = stream->produce(stream, stream->buffer + size, CHUNK - size);
        if (!stream_may_read(stream, count))
            break;
        stream->budget->to_read -= count;
        stream->offset += count;
        stream->is_at_end = count == 0;
        size += count;
    }
    return stream->unread = (struct span){stream->buffer, size};
}

struct span stream_take(struct stream *stream) {
    struct span chunk = stream_peek(stream);
    stream->unread.size = 0;
    return chunk;
}

void stream_drain(struct stream *stream) {
    while (!stream->can_seek && stream_take(stream).size)
        continue;
}

void stream_seek(struct stream *stream, uint64_t offset) {
    stream->offset = offset < stream->size ? offset : stream->size;
    stream->unread.size = 0;
    stream->is_at_end = false;
}

bool stream_fail(struct stream *stream, const char *format, ...) {
    if (stream->has_failed)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(stream->why, sizeof stream->why, format, args);
    va_end(args);
    stream->has_failed = true;
    return false;
}

bool stream_fail_with(struct stream *stream, struct stream *cause) {
    if (!stream->has_failed)
        stream->cause = cause;
    return stream_fail(stream, "%s", cause->why);
}

bool stream_fail_cut_short(struct stream *stream) {
    return stream_fail(stream, "cannot unpack it: the data is cut short");
}
