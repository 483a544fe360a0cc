/* Maps a file into memory, and keeps little of a large one resident. */
#ifndef FATBIN_INSPECT_MAPPED_FILE_H
#define FATBIN_INSPECT_MAPPED_FILE_H

#include "fatbin/inspect/bus_guard.h"
#include "util/blob.h"

#include <sys/stat.h>

#define PIPE_LIMIT (UINT64_C(2) << 30)
#define FILE_HAS_CHANGED "it was cut short or changed while it was being read"

/* Starts zeroed, or with `bytes` set to the caller's memory. It must not move while it is open. */
struct mapped_file {
    struct mapped_file *next;
    struct span bytes;
    bool mapped;
    struct blob copy; /* of a pipe */
    _Atomic uint64_t touched;
    /* The rest is set only in the one that has made the mapping. */
    char *path;
    struct stat status;
    struct bus_guard guard;
    atomic_bool has_changed;
};

/* Returns an errno value. A pipe is read only with `pipes`, and reading stops early if its first
 * bytes are of no known format. */
int mapped_file_open(struct mapped_file *mapping, const char *path, bool pipes);
void mapped_file_close(struct mapped_file *mapping);

/* Whether what has been read so far may be wrong. Once true, it stays so. What a file has lost
 * reads as zeros, so ask this before you trust a result. */
bool mapped_file_has_changed(struct mapped_file *mapping);

/* These note that about this many bytes have been read, and now and then drop the mapping's pages.
 * The first is for bytes at a new place, and the second for those that follow the last. */
void mapped_file_touch(struct mapped_file *mapping, uint64_t size);
void mapped_file_advance(struct mapped_file *mapping, uint64_t size);

/* These are for a part of the mapping, which they read without keeping it resident. The first two
 * do what span_skip_zeros and span_find do. */
uint64_t mapped_file_skip_zeros(struct mapped_file *mapping, struct span bytes, uint64_t offset);
const uint8_t *mapped_file_find(struct mapped_file *mapping, struct span bytes, const char *text);
/* Leaves out the zeros at the end, in whole steps of 4 KiB. */
struct span mapped_file_without_padding(struct mapped_file *mapping, struct span bytes);

#endif
