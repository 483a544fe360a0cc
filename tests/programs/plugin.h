/* What the test plugin exports. */
#ifndef TESTS_PROGRAMS_PLUGIN_H
#define TESTS_PROGRAMS_PLUGIN_H

#include <fatrt/fatrt.h>

struct plugin {
    /* What the plugin's `set` kernel stores for `value`. It leaves a stream, an event, a buffer and
     * a module behind if `litter` is set. */
    int (*run)(int value, int litter);
    /* Starts a kernel on a native stream, and returns at once. */
    void (*launch_slow)(void *stream, uint32_t milliseconds);
    /* Ties a hook to the plugin's module, which stores what `run(1, 0)` gives. */
    void (*add_hook)(int *result);
    fatrt_status (*free_buffer)(fatrt_buffer buffer);
    const char *(*error_message)(void);
    /* The hook calls `function`, and then uses the module. */
    void (*add_calling_hook)(void (*function)(void));
};

const struct plugin *plugin_calls(void);

#endif
