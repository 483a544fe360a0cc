/* Reads the images of a file on several threads. */
#include "fatbin/inspect/thread_pool.h"

#include "fatbin/inspect/file.h"

#include <pthread.h>
#include <sched.h>

enum {
    MAX_THREADS = 4, /* each holds an image, and more would not stay within 200 MB */
    MIN_THREADED_FILE_SIZE = 1 << 20,
    LARGE_IMAGE = 32 << 20 /* only one such image is read at a time */
};

struct thread_pool {
    const fatrt_file *file;
    struct image_visitor *visitor;
    _Atomic size_t next_container;
    pthread_mutex_t large_image_lock;
};

/* Uses a separate reader, whose memory is freed before the next large image is read. Concatenated
 * images share that memory. Returns the index of the last image visited. */
static size_t visit_large_images(struct thread_pool *pool, size_t image) {
    fatrt_reader *reader = NULL;
    const struct found_image *next = NULL;
    pthread_mutex_lock(&pool->large_image_lock);
    fatrt_reader_open(pool->file, &reader);
    pool->visitor->visit(pool->visitor, reader, image);
    while ((next = file_image(pool->file, image + 1)) && next->image.part.index)
        pool->visitor->visit(pool->visitor, reader, ++image);
    fatrt_reader_close(reader);
    pthread_mutex_unlock(&pool->large_image_lock);
    return image;
}

static void *work(void *argument) {
    struct thread_pool *pool = argument;
    struct image_visitor *visitor = pool->visitor;
    fatrt_reader *reader = NULL;
    fatrt_reader_open(pool->file, &reader);
    for (size_t index; (index = pool->next_container++) < pool->file->info.container_count;) {
        const fatrt_container *container = fatrt_file_container(pool->file, index);
        if (visitor->begin_container)
            visitor->begin_container(visitor, index);
        for (size_t i = container->first_image; i < end_of_images(container); i++)
            if (image_decompressed_size(&file_image(pool->file, i)->image) > LARGE_IMAGE)
                i = visit_large_images(pool, i);
            else
                visitor->visit(visitor, reader, i);
        if (visitor->end_container)
            visitor->end_container(visitor, index);
    }
    fatrt_reader_close(reader);
    return NULL;
}

void visit_images(const fatrt_file *file, struct image_visitor *visitor) {
    struct thread_pool pool = {file, visitor, 0, PTHREAD_MUTEX_INITIALIZER};
    pthread_t helpers[MAX_THREADS - 1];
    size_t count = 0;
    cpu_set_t cores;
    if (file->info.size >= MIN_THREADED_FILE_SIZE &&
        sched_getaffinity(0, sizeof cores, &cores) == 0)
        while (count < COUNT_OF(helpers) && (int)count + 1 < CPU_COUNT(&cores) &&
               pthread_create(&helpers[count], NULL, work, &pool) == 0)
            count++;
    work(&pool);
    while (count)
        pthread_join(helpers[--count], NULL);
}
