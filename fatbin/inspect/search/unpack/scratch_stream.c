/* Unpacks a stream into a scratch file, for what cannot be read as a stream. */
#include "fatbin/inspect/search/unpack/scratch_stream.h"

#include "util/tmpdir.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static bool fail_to_write(struct stream *stream) {
    if (errno == EMFILE || errno == ENFILE || errno == EFBIG)
        return stream_fail(stream, "cannot unpack it: %s", error_text(errno));
    return stream_fail(stream, "cannot unpack it into %s: %s. Set TMPDIR to a directory with room.",
                       temporary_root(), error_text(errno));
}

static bool is_within_limits(struct stream *stream, uint64_t done, uint64_t more,
                             unsigned max_gib) {
    if (more > ((uint64_t)max_gib << 30) - done)
        return stream_fail(
            stream, "it is beyond the limit of %u GiB for what must be unpacked first", max_gib);
    return stream_may_unpack(stream, more);
}

bool scratch_append(struct scratch *scratch, struct stream *stream, unsigned max_gib,
                    const struct search *search, const char *path, struct extent *extent) {
    uint64_t declared = stream->size == UNKNOWN_SIZE ? 0 : stream->size;
    if (stream->has_failed || !is_within_limits(stream, 0, declared, max_gib))
        return false;
    /* An earlier write that failed may have left a part behind. */
    if (!scratch_make_room(scratch, declared) ||
        lseek(scratch->file, (off_t)scratch->size, SEEK_SET) < 0)
        return fail_to_write(stream);
    *extent = (struct extent){scratch->file, scratch->size, 0};
    for (struct span chunk; (chunk = stream_take(stream)).size;) {
        if (!is_within_limits(stream, extent->size, chunk.size, max_gib))
            return false;
        if ((extent->size += chunk.size) > stream->size)
            return stream_fail(stream, "it has more than the %" PRIu64 " bytes that it declares",
                               declared);
        if (!scratch_write(scratch, chunk))
            return fail_to_write(stream);
        stream->budget->to_unpack -= chunk.size;
        search_progress(search, path, extent->size, declared);
    }
    return !stream->has_failed && (extent->size >= declared || stream_fail_cut_short(stream));
}
