/* What each file in the process has registered and loaded. */
#include "tools/trace/files.h"

#include "lifecycle/lock.h"
#include "tools/trace/objects.h"

#include <stdlib.h>
#include <string.h>

struct file *_Atomic newest_file;

struct file *file_holding(const void *address) {
    struct object object;
    if (!object_holding((uintptr_t)address, &object))
        return NULL;
    size_t path_size = strlen(object.path) + 1;
    books_lock();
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
    books_unlock();
    return file;
}
