/* Finds the file on disk that a loaded program or library came from. It allocates nothing. */
#ifndef TOOLS_TRACE_SYMBOLIZE_CODE_FILE_H
#define TOOLS_TRACE_SYMBOLIZE_CODE_FILE_H

#include "fatbin/format/elf_frame.h"
#include "tools/preload/loaded_objects.h"
#include "tools/trace/log_format/file_identity.h"

#include <limits.h>

struct code_file {
    uintptr_t base, start, end;
    struct file_identity identity;
    char name[NAME_MAX + 1]; /* the last part of the loader's name for it */
    char path[PATH_MAX];
};

/* Null if no loaded file has the address. Call it with the output lock. The result lasts until the
 * next call. */
const struct code_file *code_file_holding(uintptr_t address);

/* Whether the file on disk is still the one that was loaded. */
bool code_file_matches(const struct code_file *file, const struct elf_frame *on_disk);

/* The build id in the memory of a loaded file, which a rebuild cannot change. */
struct file_identity loaded_build_id(const struct loaded_object *object);

/* It changes whenever a file is unloaded. */
uint64_t unload_count(void);

#endif
