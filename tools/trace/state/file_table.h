/* What each file in the process has registered and loaded, and how long that took. */
#ifndef TOOLS_TRACE_STATE_FILE_TABLE_H
#define TOOLS_TRACE_STATE_FILE_TABLE_H

#include <stdatomic.h>
#include <stdint.h>

/* Never freed, and read without the lock. */
struct file {
    struct file *older;
    _Atomic uintptr_t start; /* where it was last seen */
    _Atomic uint64_t binaries, kernels, loads;
    _Atomic int64_t registering, loading;          /* nanoseconds */
    _Atomic uint64_t living_binaries, living_made; /* the latter: modules that are in no file */
    char path[];
};

extern struct file *_Atomic newest_file;

/* The file that holds the address; null if there is none. Call without the lock. */
struct file *file_holding(const void *address);

#endif
