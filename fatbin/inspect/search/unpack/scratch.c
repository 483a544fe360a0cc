/* A scratch file has no name, and takes what must be unpacked before it can be read. */
#include "fatbin/inspect/search/unpack/scratch.h"

#include "util/tmpdir.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    MAX_IN_MEMORY_SIZE = 32 << 20
};

/* No signal may end us while the file has a name. */
static int open_on_disk(void) {
    char name[PATH_MAX];
    sigset_t all;
    sigset_t mask;
    snprintf(name, sizeof name, "%s/fatrt-XXXXXX", temporary_root());
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    int file = mkostemp(name, O_CLOEXEC);
    if (file >= 0)
        unlink(name);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return file;
}

/* The descriptor keeps its number, which earlier extents have. */
static bool move_to_disk(struct scratch *scratch) {
    int file = open_on_disk();
    bool is_moved = file >= 0;
    for (off_t done = 0; is_moved && (uint64_t)done < scratch->size;)
        is_moved = sendfile(file, scratch->file, &done, MAX_IN_MEMORY_SIZE) > 0;
    scratch->is_on_disk = is_moved && dup3(file, scratch->file, O_CLOEXEC) >= 0;
    int error = scratch->is_on_disk ? 0 : errno;
    if (file >= 0)
        close(file);
    errno = error;
    return scratch->is_on_disk;
}

/* These two leave the cause of a failure in errno. */
static bool make_room(struct scratch *scratch, uint64_t size) {
    bool is_large = scratch->size + size > MAX_IN_MEMORY_SIZE;
    if (scratch->is_open)
        return scratch->is_on_disk || !is_large || move_to_disk(scratch);
    scratch->file = is_large ? open_on_disk() : memfd_create("fatrt-member", MFD_CLOEXEC);
    scratch->is_on_disk = is_large;
    return scratch->is_open = scratch->file >= 0;
}

static bool write_chunk(struct scratch *scratch, struct span chunk) {
    if (!make_room(scratch, chunk.size) || !write_without_signals(scratch->file, chunk))
        return false;
    scratch->size += chunk.size;
    return true;
}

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
    if (!make_room(scratch, declared) || lseek(scratch->file, (off_t)scratch->size, SEEK_SET) < 0)
        return fail_to_write(stream);
    *extent = (struct extent){scratch->file, scratch->size, 0};
    for (struct span chunk; (chunk = stream_take(stream)).size;) {
        if (!is_within_limits(stream, extent->size, chunk.size, max_gib))
            return false;
        if ((extent->size += chunk.size) > stream->size)
            return stream_fail(stream, "it has more than the %" PRIu64 " bytes that it declares",
                               declared);
        if (!write_chunk(scratch, chunk))
            return fail_to_write(stream);
        stream->budget->to_unpack -= chunk.size;
        search_progress(search, path, extent->size, declared);
    }
    return !stream->has_failed && (extent->size >= declared || stream_fail_cut_short(stream));
}

void scratch_close(struct scratch *scratch) {
    if (scratch->is_open)
        close(scratch->file);
    *scratch = (struct scratch){0};
}
