/* A kernel that faults among others that do not, for `fatrt trace` to find. */
#include "gpu.h"
#include "scenario.h"

#include <alloca.h>
#include <pthread.h>

static cuda_stream streams[4];
static cuda_function empty, set, slow, through_shared;
static void *buffer, *code;

static void set_up(void) {
    MUST(gpu_start() || gpu_alloc(&buffer, 4096));
    for (size_t i = 0; i < 4; i++)
        MUST(gpu_stream_create(&streams[i]));
    MUST(gpu_load(image, "empty", &code, &empty) || gpu_load(image, "set", &code, &set) ||
         gpu_load(image, "slow", &code, &slow) ||
         gpu_load(image, "through_shared", &code, &through_shared));
    /* A first launch may wait for other kernels. */
    MUST(gpu_launch(empty, NULL) ||
         gpu_launch_with(slow, 1, 1, 0, NULL, ((void *[]){&(unsigned){0}})));
    MUST(gpu_launch_with(through_shared, 1, 1, 4, NULL,
                         ((void *[]){(void *)&buffer, &(unsigned){4}})) ||
         gpu_wait());
}

static void use_shared(cuda_stream stream, unsigned bytes) {
    void *args[] = {(void *)&buffer, &bytes};
    gpu_launch_with(through_shared, 1, 1, 1024, stream, args);
}

static void launch_innocent(cuda_stream stream) {
    use_shared(stream, 1024);
}

static void launch_guilty(cuda_stream stream) {
    use_shared(stream, wrong ? 987656 : 4);
}

static void launch_set(cuda_stream stream) {
    void *args[] = {(void *)&buffer, &(int){7}};
    gpu_launch_with(set, 1, 1, 0, stream, args);
}

/* The innocent and the guilty launch differ only in an outer frame, and the frame above them
 * changes its size. */
static void launch_one(cuda_stream stream, size_t index) {
    volatile char *room = alloca(16 + index % 5 * 64);
    room[0] = 0;
    if (index == 170)
        launch_guilty(stream);
    else
        launch_innocent(stream);
}

static void launch_300(size_t stream_count) {
    set_up();
    for (size_t i = 0; i < 300; i++)
        launch_one(streams[i % stream_count], i);
    gpu_wait();
}

static void one_stream(void) {
    launch_300(1);
}

static void four_streams(void) {
    launch_300(4);
}

static void default_stream(void) {
    set_up();
    for (size_t i = 0; i < 300; i++)
        launch_one(NULL, i);
    gpu_wait();
}

static void beside_a_slow_kernel(void) {
    set_up();
    MUST(gpu_launch_with(slow, 1, 1, 0, streams[1], ((void *[]){&(unsigned){2000 * wrong}})));
    MUST(gpu_launch(empty, streams[1]));
    launch_guilty(streams[0]);
    gpu_stream_wait(streams[0]);
}

/* Each kind of wait clears one stream, and the last launch is not waited for. */
static void after_waits(void) {
    cuda_event event = NULL;
    set_up();
    launch_set(streams[0]);
    MUST(gpu_wait());
    launch_set(streams[1]);
    MUST(gpu_stream_wait(streams[1]));
    launch_set(streams[2]);
    MUST(gpu_event_create(&event) || gpu_event_record(event, streams[2]) ||
         gpu_launch(empty, streams[2]) || gpu_event_wait(event));
    launch_guilty(streams[0]);
    gpu_wait();
}

static void replay(void *exec) {
    gpu_graph_launch(exec, streams[0]);
}

static void in_a_graph(void) {
    void *graph = NULL;
    void *exec = NULL;
    set_up();
    MUST(gpu_capture_begin(streams[0]));
    launch_guilty(streams[0]);
    MUST(gpu_capture_end(streams[0], &graph) || gpu_graph_instantiate(&exec, graph));
    replay(exec);
    gpu_wait();
}

static void *launch_many(void *unused) {
    MUST(gpu_start());
    for (int i = 0; i < 1500; i++)
        launch_set(streams[0]);
    return unused;
}

/* More launches than a stream's record holds, from threads that share the stream. */
static void after_threads(void) {
    pthread_t threads[4];
    set_up();
    for (size_t i = 0; i < 4; i++)
        MUST(pthread_create(&threads[i], NULL, launch_many, NULL));
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    launch_guilty(streams[0]);
    gpu_wait();
}

/* More streams than there are records for, and then a new context. */
static void after_many_streams(void) {
    set_up();
    for (int i = 0; i < 300; i++) {
        MUST(gpu_stream_create(&streams[1]));
        launch_set(streams[1]);
        MUST(gpu_stream_wait(streams[1]));
    }
    MUST(gpu_reset());
    launch_300(1);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(one_stream),           SCENARIO(default_stream),     SCENARIO(four_streams),
        SCENARIO(beside_a_slow_kernel), SCENARIO(after_waits),        SCENARIO(in_a_graph),
        SCENARIO(after_threads),        SCENARIO(after_many_streams), {0}};
    return run_scenario(scenarios, argc, argv);
}
