/* Counts what each executable or library in the process has registered and loaded, and how long
 * that took. */
#ifndef TOOLS_TRACE_STATE_FILE_TABLE_H
#define TOOLS_TRACE_STATE_FILE_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Never freed, and read without the state lock. */
struct file {
    struct file *older;
    _Atomic uintptr_t start; /* where it was last seen */
    _Atomic uint64_t binaries, kernels, loads;
    _Atomic int64_t registering, loading; /* nanoseconds */
    _Atomic uint64_t live_binaries,
        live_memory_modules;                       /* the latter: modules from images in no file */
    atomic_bool searched_for_cudart, hides_cudart; /* a static one that is not watched */
    char path[];
};

extern struct file *_Atomic newest_file;

/* The file that holds the address; null if there is none. Call without the state lock. */
struct file *file_holding(const void *address);

#endif
