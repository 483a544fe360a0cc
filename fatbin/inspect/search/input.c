/* Opens a file or a pipe for a search, and picks its reader by its content. */
#include "fatbin/inspect/mapped_file.h"
#include "fatbin/inspect/search/content.h"
#include "fatbin/inspect/search/unpack/package.h"
#include "fatbin/inspect/search/unpack/scratch_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int open_input(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

static bool may_hold_code(const char *path, const struct stat *status) {
    int file = open_input(path);
    struct budget budget = budget_for(0);
    struct stream stream =
        stream_of_extent((struct extent){file, 0, (uint64_t)status->st_size}, &budget);
    bool may =
        content_of(stream_peek(&stream), path, false).kind != CONTENT_OTHER || stream.has_failed;
    stream_close(&stream);
    if (file >= 0)
        close(file);
    return may;
}

void search_excluded_path(const struct search *search, const char *path,
                          const struct stat *status) {
    if (search->options.on_excluded && (!S_ISREG(status->st_mode) || may_hold_code(path, status)))
        search_excluded(search, path);
}

/* Returns true if it is for fatrt_file_open, which also says why a named file holds no code. */
static bool read_unless_plain(const struct item *item, struct extent extent) {
    struct budget budget = budget_for(extent.size);
    struct stream stream = stream_of_extent(extent, &budget);
    struct content content = content_of(stream_peek(&stream), item->name, false);
    bool is_plain = content.kind == CONTENT_CODE ||
                    (item->is_named && (content.kind == CONTENT_OTHER || extent.size == 0));
    if (!is_plain && (content.kind != CONTENT_OTHER || stream.has_failed))
        package_read(item, &stream);
    stream_close(&stream);
    return is_plain;
}

static void read_code_from_pipe(const struct item *item, struct stream *pipe, bool is_code) {
    struct blob bytes = {0};
    blob_append(&bytes, stream_take(pipe));
    int error = bytes.failed ? ENOMEM
                : is_code && !pipe->is_at_end
                    ? blob_read(&bytes, pipe->extent.file, PIPE_LIMIT - bytes.size)
                    : 0;
    if (error)
        stream_fail(pipe, "cannot read it: %s",
                    error == EFBIG ? "a pipe may have up to 2 GiB" : error_text(error));
    if (!pipe->has_failed)
        search_bytes(item->search, blob_span(&bytes), item->path);
    blob_free(&bytes);
}

/* A package is copied first, since its limits depend on its size. */
static void read_pipe(const struct item *item, int file) {
    struct budget unlimited = {UINT64_MAX, UINT64_MAX};
    struct stream pipe = stream_of_pipe(file, &unlimited);
    struct content content = content_of(stream_peek(&pipe), item->name, false);
    struct scratch scratch = {0};
    struct extent extent;
    if (content.kind == CONTENT_UNREADABLE)
        stream_fail(&pipe, "%s", content.why);
    else if (!content_is_packed(content))
        read_code_from_pipe(item, &pipe, content.kind == CONTENT_CODE);
    else if (scratch_append(&scratch, &pipe, MAX_PACKAGE_GIB, item->search, item->path, &extent))
        read_unless_plain(item, extent);
    package_report(item, &pipe);
    scratch_close(&scratch);
    stream_close(&pipe);
}

void search_file(struct search *search, const char *path, const struct stat *status,
                 bool is_named) {
    struct item item = {.search = search, .path = path, .name = path, .is_named = is_named};
    bool is_plain = false;
    search_progress(search, path, 0, 0);
    int file = open_input(path);
    if (file < 0) {
        search_error(search, path, "cannot read it: %s", error_text(errno));
        return;
    }
    if (S_ISREG(status->st_mode))
        is_plain = read_unless_plain(&item, (struct extent){file, 0, (uint64_t)status->st_size});
    else
        read_pipe(&item, file);
    close(file);
    if (is_plain)
        search_plain_file(search, path, path, is_named);
}
