/* Captures a plugin's launch, closes the plugin, and launches the graph again. */
#include "tests/programs/plugin.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    fatrt_stream stream;
    fatrt_graph graph;
    void *native = NULL;
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
    if (!plugin || fatrt_stream_create(FATRT_DEFAULT_CONTEXT, 0, &stream) ||
        fatrt_stream_native(stream, &native) || fatrt_capture_begin(stream))
        return 1;
    const struct plugin *(*calls)(void) = dlsym(plugin, "plugin_calls");
    calls()->launch_slow(native, 0);
    if (fatrt_capture_end(stream, &graph) || fatrt_graph_launch(graph, stream) || dlclose(plugin) ||
        fatrt_graph_launch(graph, stream) || fatrt_stream_wait(stream))
        return 2;
    return fatrt_graph_destroy(graph);
}
