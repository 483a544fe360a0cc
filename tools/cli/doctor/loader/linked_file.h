/* Reads what the dynamic loader reads of a program or a shared library, and its signs of GPU use.
 */
#ifndef TOOLS_CLI_DOCTOR_LOADER_LINKED_FILE_H
#define TOOLS_CLI_DOCTOR_LOADER_LINKED_FILE_H

#include "tools/cli/common/string_list.h"
#include "tools/cli/doctor/loader/gpu_libraries.h"

#include <sys/types.h>

struct linked_file {
    dev_t device;
    ino_t inode;
    bool is_loadable; /* a whole program or shared library for this machine */
    bool is_program;
    unsigned code_vendors;                /* of the GPU code that it registers */
    const char *soname, *rpath, *runpath; /* or null */
    struct string_list needed;
    struct string_list strings;
};

/* Null unless the file is loadable. Each file is read once, and lasts as long as the process. */
const struct linked_file *linked_file_read(const char *path);

/* Adds the names of the dynamic symbols that the file defines, or else of those that it cannot be
 * without. */
void linked_file_symbols(const char *path, bool defined, struct string_list *set);

struct driver_mentions {
    unsigned vendors;       /* whose library it names, as a file does that opens one with dlopen */
    uint32_t static_cudart; /* the major version, or 0 */
};

/* This reads all the file's constant data. */
struct driver_mentions linked_file_mentions(const char *path);

#endif
