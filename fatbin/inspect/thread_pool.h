/* Reads the images of a file on several threads. */
#ifndef FATBIN_INSPECT_THREAD_POOL_H
#define FATBIN_INSPECT_THREAD_POOL_H

#include <fatrt/inspect.h>

/* One thread takes a whole container, since a compressed bundle is read from its start. Containers
 * are taken in the order of the file. */
struct image_visitor {
    /* `reader` is null if memory ran out, and each read through it then fails. */
    void (*visit)(struct image_visitor *self, fatrt_reader *reader, size_t image);
    /* These two may be null. */
    void (*begin_container)(struct image_visitor *self, size_t container);
    void (*end_container)(struct image_visitor *self, size_t container);
};

void visit_images(const fatrt_file *file, struct image_visitor *visitor);

#endif
