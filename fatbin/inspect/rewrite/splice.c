/* A splice describes a new file as a list of pieces. */
#include "fatbin/inspect/rewrite/splice.h"

#include "util/order.h"
#include "util/write_signals.h"

#include <errno.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 1 << 20
};

struct piece {
    uint64_t start; /* in the splice */
    uint64_t offset, size;
    enum piece_source source;
};

static struct piece *piece_at(const struct splice *splice, size_t index) {
    return blob_item(&splice->pieces, index, sizeof(struct piece));
}

void splice_add(struct splice *splice, enum piece_source source, uint64_t offset, uint64_t size) {
    struct piece *last = piece_at(splice, splice->pieces.size / sizeof *last - 1);
    if (last && last->source == source &&
        (source == FROM_ZEROS || last->offset + last->size == offset))
        last->size += size;
    else if (size)
        blob_append(&splice->pieces,
                    SPAN_OF(&((struct piece){splice->size, offset, size, source})));
    splice->size += size;
}

size_t splice_add_bytes(struct splice *splice, struct span bytes) {
    size_t at = splice->bytes.size;
    blob_append(&splice->bytes, bytes);
    splice_add(splice, FROM_MEMORY, at, bytes.size);
    return at;
}

void splice_add_range(struct splice *splice, const struct splice *other, uint64_t offset,
                      uint64_t size) {
    const struct piece *piece = NULL;
    splice->pieces.failed |= splice_has_failed(other);
    for (size_t i = count_up_to(&other->pieces, sizeof *piece, offset) - 1;
         size && !splice_has_failed(other) && (piece = piece_at(other, i)); i++) {
        uint64_t skipped = offset - piece->start;
        uint64_t taken = smaller(piece->size - skipped, size);
        if (piece->source == FROM_MEMORY)
            splice_add_bytes(splice,
                             span_slice(blob_span(&other->bytes), piece->offset + skipped, taken));
        else
            splice_add(splice, piece->source, piece->offset + skipped, taken);
        offset += taken;
        size -= taken;
    }
}

struct writer {
    const struct splice *splice;
    struct mapped_file *input;
    const struct scratch *scratch;
    int file;
    uint8_t *buffer;
    size_t used;
};

static bool flush(struct writer *writer) {
    struct span bytes = {writer->buffer, writer->used};
    writer->used = 0;
    return write_without_signals(writer->file, bytes);
}

/* The part is no larger than the buffer, and a whole buffer of the input is written directly. */
static bool write_part(struct writer *writer, enum piece_source source, uint64_t offset,
                       size_t size) {
    if (size > BUFFER_SIZE - writer->used && !flush(writer))
        return false;
    uint8_t *room = writer->buffer + writer->used;
    struct span bytes =
        span_slice(source == FROM_INPUT ? writer->input->bytes : blob_span(&writer->splice->bytes),
                   offset, size);
    errno = EIO;
    if (source == FROM_INPUT)
        mapped_file_touch(writer->input, size);
    if (source == FROM_INPUT && bytes.size == BUFFER_SIZE)
        return write_without_signals(writer->file, bytes);
    writer->used += size;
    if (source == FROM_SCRATCH)
        return pread(writer->scratch->file, room, size, (off_t)offset) == (ssize_t)size;
    if (source == FROM_ZEROS)
        return memset(room, 0, size);
    return bytes.size && memcpy(room, bytes.data, size);
}

bool splice_write(const struct splice *splice, struct mapped_file *input,
                  const struct scratch *scratch, int file) {
    struct writer writer = {splice, input, scratch, file, malloc(BUFFER_SIZE), 0};
    const struct piece *piece = NULL;
    bool is_written = writer.buffer && lseek(file, 0, SEEK_SET) == 0;
    for (size_t i = 0; is_written && (piece = piece_at(splice, i)); i++)
        for (uint64_t done = 0; is_written && done < piece->size; done += BUFFER_SIZE)
            is_written = write_part(&writer, piece->source, piece->offset + done,
                                    smaller(piece->size - done, BUFFER_SIZE));
    is_written = is_written && flush(&writer);
    int error = errno;
    free(writer.buffer);
    errno = error;
    return is_written;
}

void splice_free(struct splice *splice) {
    blob_free(&splice->pieces);
    blob_free(&splice->bytes);
    *splice = (struct splice){0};
}
