/* A pipeline with stream-ordered memory, a tensor map, a dependent launch and a graph, on fatrt.
 * with_cudart.cu is the same program on cudart. */
#include "stages.h"
#include "tiles.h"

#define TRY(call)                                                                                  \
    if (call)                                                                                      \
    return fprintf(stderr, "%s\n", fatrt_error_message()), 1

static int encode(const fatrt_native *native __attribute__((unused)), void *tiles) {
    return (int)encode_tiles(tiles);
}

int main(void) {
    const fatrt_context gpu = FATRT_DEFAULT_CONTEXT;
    struct tiles tiles;
    float *sums = NULL;
    fatrt_buffer buffer;
    fatrt_graph graph;
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = {TILES}, .block = {COLUMNS});
    TRY(fatrt_stream_create(gpu, FATRT_STREAM_NON_BLOCKING, &launch.stream));
    TRY(fatrt_buffer_create(gpu, FATRT_MEMORY_MANAGED, SUMS_BYTES, NULL, (void **)&sums, NULL));
    TRY(fatrt_buffer_alloc_async(gpu, MATRIX_BYTES, launch.stream, &tiles.matrix, &buffer));
    TRY(fatrt_native_call(gpu, launch.stream, FATRT_NO_KERNEL, encode, &tiles));

    TRY(fatrt_capture_begin(launch.stream));
    TRY(stages_launch_number(gpu, &launch, tiles.matrix));
    launch.flags = FATRT_LAUNCH_DEPENDENT;
    TRY(stages_launch_add_up(gpu, &launch, tiles.map, sums));
    TRY(fatrt_capture_end(launch.stream, &graph));

    TRY(fatrt_graph_launch(graph, launch.stream));
    TRY(fatrt_buffer_free_async(buffer, launch.stream));
    TRY(fatrt_stream_wait(launch.stream));
    TRY(fatrt_graph_destroy(graph));
    return check_sums(sums);
}
