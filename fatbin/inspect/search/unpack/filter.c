/* A filter is the stream of what a compressed stream holds, or of what follows an rpm's headers. */
#include "fatbin/inspect/search/unpack/filter.h"

#include <archive.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_FIRST_BYTE = 0x1f
};

static size_t finish(struct filter *filter) {
    if (!filter->source->has_failed)
        stream_drain(filter->source);
    if (filter->source->has_failed)
        stream_fail_with(&filter->stream, filter->source);
    return 0;
}

/* libarchive does not verify gzip's checksum, and zlib does. Like gzip, this ignores padding after
 * the last member. */
static size_t read_gzip(struct stream *stream, uint8_t *room, size_t size) {
    struct filter *filter = (struct filter *)stream;
    z_stream *gzip = &filter->gzip;
    gzip->next_out = room;
    gzip->avail_out = (uInt)size;
    while (gzip->avail_out == size) {
        if (gzip->avail_in == 0) {
            struct span chunk = stream_take(filter->source);
            gzip->next_in = (Bytef *)(uintptr_t)chunk.data;
            gzip->avail_in = (uInt)chunk.size;
        }
        if (filter->is_between_gzip_members &&
            (gzip->avail_in == 0 || gzip->next_in[0] != GZIP_FIRST_BYTE))
            return finish(filter);
        int status = inflate(gzip, Z_NO_FLUSH);
        filter->is_between_gzip_members = status == Z_STREAM_END;
        if (status == Z_STREAM_END) {
            inflateReset(gzip);
        } else if (status == Z_BUF_ERROR) {
            stream_fail_cut_short(filter->source);
            return finish(filter);
        } else if (status != Z_OK) {
            stream_fail(stream, "cannot unpack it: its gzip data is damaged (%s)",
                        gzip->msg ? gzip->msg : zError(status));
            break;
        }
    }
    return size - gzip->avail_out;
}

static size_t read_with_libarchive(struct stream *stream, uint8_t *room, size_t size) {
    struct filter *filter = (struct filter *)stream;
    struct stream *data = &filter->data.stream;
    size_t count = filter->has_data ? data->produce(data, room, size) : 0;
    return count ? count : finish(filter);
}

void filter_open(struct filter *filter, struct stream *source, struct content content) {
    bool is_gzip = content.filter == ARCHIVE_FILTER_GZIP;
    *filter = (struct filter){.stream = {.produce = is_gzip ? read_gzip : read_with_libarchive,
                                         .budget = source->budget,
                                         .size = UNKNOWN_SIZE},
                              .source = source};
    if (!is_gzip)
        filter->has_data = member_reader_open(&filter->reader, source, content) &&
                           member_reader_next(&filter->reader, &filter->data);
    else if (inflateInit2(&filter->gzip, GZIP_WINDOW_BITS) != Z_OK)
        stream_fail(&filter->stream, "out of memory");
}

void filter_close(struct filter *filter) {
    inflateEnd(&filter->gzip);
    member_reader_close(&filter->reader);
    stream_close(&filter->stream);
}
