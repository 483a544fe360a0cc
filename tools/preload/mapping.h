/* Maps a whole file for reading. It allocates nothing, and is safe in a signal handler. */
#ifndef TOOLS_PRELOAD_MAPPING_H
#define TOOLS_PRELOAD_MAPPING_H

#include "util/span.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Empty if the file cannot be mapped. */
static inline struct span mapping_open(const char *path) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return (struct span){0};
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    close(descriptor);
    return bytes == MAP_FAILED ? (struct span){0} : (struct span){bytes, size};
}

static inline void mapping_close(struct span bytes) {
    if (bytes.size)
        munmap((void *)(uintptr_t)bytes.data, bytes.size);
}

#endif
