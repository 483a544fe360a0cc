/* Counts what each executable or library in the process has registered and loaded, and how long
 * that took. */
#include "tools/trace/state/file_table.h"

#include "tools/preload/loaded_objects.h"
#include "util/process/lock.h"

#include <stdlib.h>
#include <string.h>

struct file *_Atomic newest_file;

struct file *file_holding(const void *address) {
    struct loaded_object object;
    if (!object_holding((uintptr_t)address, &object))
        return NULL;
    size_t path_size = strlen(object.path) + 1;
    state_lock();
    struct file *file = newest_file;
    while (file && strcmp(file->path, object.path) != 0)
        file = file->older;
    if (!file && (file = calloc(1, sizeof *file + path_size))) {
        memcpy(file->path, object.path, path_size);
        file->older = newest_file;
        newest_file = file;
    }
    if (file)
        file->start = object.start;
    state_unlock();
    return file;
}
