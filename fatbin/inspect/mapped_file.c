/* Maps a file into memory, and keeps little of a large one resident. */
#include "fatbin/inspect/mapped_file.h"

#include "fatbin/format/nvidia/lto_ir.h"

#include <fatrt/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MIN_TOUCH = 64 << 10, /* the kernel maps this much around a page that is read */
    MAX_RESIDENT = 24 << 20,
    STEP = 1 << 20,
    PADDING_STEP = 4 << 10
};

static int read_pipe(struct mapped_file *mapping, int file) {
    int error = blob_read(&mapping->copy, file, MIN_TOUCH);
    if (error == EFBIG)
        error = fatrt_file_recognize(mapping->copy.data, mapping->copy.size) ||
                        span_starts_with(blob_span(&mapping->copy), LTO_IR_MAGIC)
                    ? blob_read(&mapping->copy, file, PIPE_LIMIT - mapping->copy.size)
                    : 0;
    mapping->bytes = blob_span(&mapping->copy);
    return error;
}

static int map(struct mapped_file *mapping, const char *path, int file, bool pipes) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    if (!S_ISREG(status.st_mode))
        return pipes ? read_pipe(mapping, file) : ESPIPE;
    void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) /* as for an empty file, or one under /proc */
        return errno == ENOMEM ? ENOMEM : read_pipe(mapping, file);
    mapping->path = strdup(path);
    if (!mapping->path) {
        munmap(start, (size_t)status.st_size);
        return ENOMEM;
    }
    mapping->bytes = (struct span){start, (size_t)status.st_size};
    mapping->mapped = true;
    mapping->status = status;
    bus_guard_begin(&mapping->guard, mapping->bytes);
    return 0;
}

int mapped_file_open(struct mapped_file *mapping, const char *path, bool pipes) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (pipes ? 0 : O_NONBLOCK));
    if (file < 0)
        return errno;
    int error = map(mapping, path, file, pipes);
    close(file);
    return error;
}

void mapped_file_close(struct mapped_file *mapping) {
    if (mapping->path) {
        bus_guard_end(&mapping->guard);
        munmap((void *)(uintptr_t)mapping->bytes.data, mapping->bytes.size);
    }
    free(mapping->path);
    blob_free(&mapping->copy);
}

/* No signal comes from a cut inside the page that is read, or from a file that is written again.
 * The file is found by its path, since a thin archive may have more members than we may keep
 * descriptors. If the path is now another file's, the mapping still has the old one. */
bool mapped_file_has_changed(struct mapped_file *mapping) {
    const struct stat *then = &mapping->status;
    struct stat now;
    if (mapping->path && stat(mapping->path, &now) == 0 && now.st_dev == then->st_dev &&
        now.st_ino == then->st_ino &&
        (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != then->st_mtim.tv_nsec))
        mapping->has_changed = true;
    return mapping->has_changed || mapping->guard.has_faulted;
}

void mapped_file_touch(struct mapped_file *mapping, uint64_t size) {
    mapped_file_advance(mapping, size + MIN_TOUCH);
}

void mapped_file_advance(struct mapped_file *mapping, uint64_t size) {
    if (!mapping->mapped || (mapping->touched += size) < MAX_RESIDENT)
        return;
    mapping->touched = 0;
    madvise((void *)(uintptr_t)mapping->bytes.data, mapping->bytes.size, MADV_DONTNEED);
}

uint64_t mapped_file_skip_zeros(struct mapped_file *mapping, struct span bytes, uint64_t offset) {
    for (uint64_t count = STEP; count == STEP; offset += count) {
        count = span_skip_zeros(span_at_most(span_from(bytes, offset), STEP), 0);
        mapped_file_advance(mapping, count);
    }
    return offset;
}

const uint8_t *mapped_file_find(struct mapped_file *mapping, struct span bytes, const char *text) {
    const uint8_t *found = NULL;
    for (; bytes.size && !found; bytes = span_from(bytes, STEP)) {
        struct span part = span_at_most(bytes, STEP + strlen(text));
        found = span_find(part, text);
        mapped_file_advance(mapping, part.size);
    }
    return found;
}

/* One zero is kept, since it may be half a character of UTF-16. */
struct span mapped_file_without_padding(struct mapped_file *mapping, struct span bytes) {
    while (bytes.size > PADDING_STEP &&
           span_is_zero(span_from(bytes, bytes.size - PADDING_STEP - 1))) {
        bytes.size -= PADDING_STEP;
        mapped_file_advance(mapping, PADDING_STEP);
    }
    return bytes;
}
