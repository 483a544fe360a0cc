/* A scratch file has no name, and takes what may be too large to keep in memory. */
#include "fatbin/inspect/scratch.h"

#include "util/tmpdir.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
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

bool scratch_make_room(struct scratch *scratch, uint64_t size) {
    bool is_large = scratch->size + size > MAX_IN_MEMORY_SIZE;
    if (scratch->is_open)
        return scratch->is_on_disk || !is_large || move_to_disk(scratch);
    scratch->file = is_large ? open_on_disk() : memfd_create("fatrt-scratch", MFD_CLOEXEC);
    scratch->is_on_disk = is_large;
    return scratch->is_open = scratch->file >= 0;
}

bool scratch_write(struct scratch *scratch, struct span chunk) {
    if (!scratch_make_room(scratch, chunk.size) || !write_without_signals(scratch->file, chunk))
        return false;
    scratch->size += chunk.size;
    return true;
}

void scratch_close(struct scratch *scratch) {
    if (scratch->is_open)
        close(scratch->file);
    *scratch = (struct scratch){0};
}
