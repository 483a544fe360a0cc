/* The steps of a scenario. steps_fatrt.c takes them through fatrt, and steps_cudart.c through
 * cudart. Each returns false if it fails, as it may once the process has begun to exit. */
#ifndef TESTS_SCENARIO_STEPS_H
#define TESTS_SCENARIO_STEPS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden) /* the program and its plugin each have their own */

enum memory_kind {
    DEVICE,
    MANAGED,
    PINNED,
    MEMORY_KINDS
};

/* One int. */
struct memory {
    enum memory_kind kind;
    int *address;
    uint64_t handle;
};

struct stream {
    uint64_t handle; /* 0 for the default stream */
};

struct graph {
    uint64_t handle;
};

enum {
    BIAS = 100 /* what the kernel `set` adds */
};

bool step_start(void);
bool step_allocate(enum memory_kind kind, struct memory *memory);
bool step_free(struct memory memory);
bool step_read(struct memory memory, int *value);
bool step_create_stream(struct stream *stream);
bool step_wait(struct stream stream);
bool step_destroy_stream(struct stream stream);
bool step_wait_for_device(void);
bool step_launch_set(struct stream stream, struct memory memory, int value);
bool step_launch_slow(struct stream stream, uint32_t milliseconds);
bool step_allocate_in_order(struct stream stream, struct memory *memory);
bool step_free_in_order(struct stream stream, struct memory memory);
bool step_begin_capture(struct stream stream);
bool step_end_capture(struct stream stream, struct graph *graph);
bool step_launch_graph(struct stream stream, struct graph graph);
/* Has `handler` run at exit, while the device still works. */
bool step_at_exit(void (*handler)(void));

#pragma GCC visibility pop

/* The plugin's entry point. It returns whether a launch gave the right result. */
typedef bool plugin_fn(void);

#endif
