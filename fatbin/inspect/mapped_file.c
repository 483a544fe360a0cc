/* Maps a file into memory, and keeps little of a large one resident. */
#include "fatbin/inspect/mapped_file.h"

#include <fatrt/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MIN_TOUCH = 64 << 10, /* the kernel maps this much around a page that is read */
    MAX_RESIDENT = 24 << 20
};

static int read_pipe(struct mapped_file *mapping, int file) {
    int error = blob_read(&mapping->copy, file, MIN_TOUCH);
    if (error == EFBIG)
        error = fatrt_file_recognize(mapping->copy.data, mapping->copy.size)
                    ? blob_read(&mapping->copy, file, PIPE_LIMIT - mapping->copy.size)
                    : 0;
    mapping->bytes = blob_span(&mapping->copy);
    return error;
}

static int map(struct mapped_file *mapping, int file, bool pipes) {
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
    mapping->bytes = (struct span){start, (size_t)status.st_size};
    mapping->mapped = true;
    return 0;
}

int mapped_file_open(struct mapped_file *mapping, const char *path, bool pipes) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (pipes ? 0 : O_NONBLOCK));
    if (file < 0)
        return errno;
    int error = map(mapping, file, pipes);
    close(file);
    return error;
}

void mapped_file_close(struct mapped_file *mapping) {
    if (mapping->mapped)
        munmap((void *)(uintptr_t)mapping->bytes.data, mapping->bytes.size);
    blob_free(&mapping->copy);
}

void mapped_file_touch(struct mapped_file *mapping, uint64_t size) {
    if (!mapping->mapped || (mapping->touched += size + MIN_TOUCH) < MAX_RESIDENT)
        return;
    mapping->touched = 0;
    madvise((void *)(uintptr_t)mapping->bytes.data, mapping->bytes.size, MADV_DONTNEED);
}
