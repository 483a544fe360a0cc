/* The bytes of a file, mapped in a way that keeps little of a large one in memory. */
#include "fatbin/inspect/mapped_file.h"

#include <fatrt/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LEAST_TOUCH = 64 << 10, /* the kernel maps this much around a page that is read */
    MAX_RESIDENT = 24 << 20
};

static int read_pipe(struct mapped_file *source, int file) {
    int error = blob_read(&source->copy, file, LEAST_TOUCH);
    if (error == EFBIG)
        error = fatrt_file_recognize(source->copy.data, source->copy.size)
                    ? blob_read(&source->copy, file, PIPE_LIMIT - source->copy.size)
                    : 0;
    source->bytes = blob_span(&source->copy);
    return error;
}

static int map(struct mapped_file *source, int file, bool pipes) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    if (!S_ISREG(status.st_mode))
        return pipes ? read_pipe(source, file) : ESPIPE;
    void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (start == MAP_FAILED) /* as for an empty file, or one under /proc */
        return errno == ENOMEM ? ENOMEM : read_pipe(source, file);
    source->bytes = (struct span){start, (size_t)status.st_size};
    source->mapped = true;
    return 0;
}

int mapped_file_open(struct mapped_file *source, const char *path, bool pipes) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (pipes ? 0 : O_NONBLOCK));
    if (file < 0)
        return errno;
    int error = map(source, file, pipes);
    close(file);
    return error;
}

void mapped_file_close(struct mapped_file *source) {
    if (source->mapped)
        munmap((void *)(uintptr_t)source->bytes.data, source->bytes.size);
    blob_free(&source->copy);
}

void mapped_file_touch(struct mapped_file *source, uint64_t size) {
    if (!source->mapped || (source->touched += size + LEAST_TOUCH) < MAX_RESIDENT)
        return;
    source->touched = 0;
    madvise((void *)(uintptr_t)source->bytes.data, source->bytes.size, MADV_DONTNEED);
}
