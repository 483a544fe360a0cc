/* Does a job for each image of a file, on several threads, with the output in order. */
#include "tools/cli/parallel.h"

#include "tools/cli/command.h"
#include "tools/cli/progress.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 4, /* each holds an image, and more would not stay within 200 MB */
    SMALLEST_SHARED = 1 << 20,
    LARGE_IMAGE = 32 << 20, /* only one such is read at a time */
    WINDOW = 64             /* containers whose output may wait for an earlier one */
};

struct result {
    char *text;
    size_t size;
    bool done;
};

/* A thread takes a whole container, since a compressed bundle is read from its start. */
struct crew {
    struct search *search;
    const struct input *input;
    image_worker *worker;
    pthread_mutex_t lock, large_lock;
    pthread_cond_t room;
    size_t taken, written;
    struct result results[WINDOW];
    bool fine;
};

bool job_failed(const struct image_job *job) {
    const char *member = fatrt_file_container(job->input->file, job->image->container)->member;
    return complain("%s%s%s%s: %s", job->input->path, member[0] ? "(" : "", member,
                    member[0] ? ")" : "", fatrt_inspect_error());
}

/* With a reader of its own, whose memory goes before the next one starts. */
static bool do_large_image(struct crew *crew, struct image_job job) {
    pthread_mutex_lock(&crew->large_lock);
    bool fine = fatrt_reader_open(job.input->file, &job.reader) == FATRT_OK
                    ? crew->worker(crew->search, &job)
                    : job_failed(&job);
    fatrt_reader_close(job.reader);
    pthread_mutex_unlock(&crew->large_lock);
    return fine;
}

static bool do_container(struct crew *crew, fatrt_reader *reader, size_t index,
                         struct result *result) {
    const fatrt_file *file = crew->input->file;
    const fatrt_container *container = fatrt_file_container(file, index);
    struct image_job job = {crew->input, .reader = reader,
                            .out = open_memstream(&result->text, &result->size)};
    bool fine = true;
    for (size_t i = 0; job.out && i < container->image_count; i++) {
        job.index = container->first_image + i;
        job.image = fatrt_file_image(file, job.index);
        fine = (job.image->size > LARGE_IMAGE ? do_large_image(crew, job)
                                              : crew->worker(crew->search, &job)) &&
               fine;
    }
    return job.out && fclose(job.out) == 0 ? fine : complain("out of memory");
}

static void write_what_is_due(struct crew *crew) {
    for (struct result *next; (next = &crew->results[crew->written % WINDOW])->done;
         crew->written++) {
        if (next->size) {
            progress_clear();
            fwrite(next->text, 1, next->size, stdout);
        }
        free(next->text);
        *next = (struct result){0};
    }
    progress_show(crew->input->path, crew->written, crew->input->info->container_count);
    pthread_cond_broadcast(&crew->room);
}

static void *work(void *argument) {
    struct crew *crew = argument;
    fatrt_reader *reader = NULL;
    fatrt_reader_open(crew->input->file, &reader); /* without one, each read fails and says so */
    pthread_mutex_lock(&crew->lock);
    while (crew->taken < crew->input->info->container_count) {
        if (crew->taken - crew->written == WINDOW) {
            pthread_cond_wait(&crew->room, &crew->lock);
            continue;
        }
        size_t index = crew->taken++;
        struct result result = {.done = true};
        pthread_mutex_unlock(&crew->lock);
        bool fine = do_container(crew, reader, index, &result);
        pthread_mutex_lock(&crew->lock);
        crew->fine = crew->fine && fine;
        crew->results[index % WINDOW] = result;
        write_what_is_due(crew);
    }
    pthread_mutex_unlock(&crew->lock);
    fatrt_reader_close(reader);
    return NULL;
}

bool for_each_image(struct search *search, const struct input *input, image_worker *worker) {
    struct crew crew = {search,
                        input,
                        worker,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_MUTEX_INITIALIZER,
                        PTHREAD_COND_INITIALIZER,
                        .fine = true};
    pthread_t helpers[MOST_THREADS - 1];
    size_t count = 0;
    cpu_set_t cores;
    if (input->info->size >= SMALLEST_SHARED && sched_getaffinity(0, sizeof cores, &cores) == 0)
        while (count < COUNT_OF(helpers) && (int)count + 1 < CPU_COUNT(&cores) &&
               pthread_create(&helpers[count], NULL, work, &crew) == 0)
            count++;
    work(&crew);
    while (count)
        pthread_join(helpers[--count], NULL);
    progress_clear();
    return crew.fine;
}
