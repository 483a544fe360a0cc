/* The words in which the tables of calls are written. A row is
 *     X(symbol, version, (parameter types), what it is about)
 * and names its parameters a, b, c and so on. TWIN has a second symbol, with the suffix that it is
 * given, for programs whose default stream is per thread. */
#ifndef TOOLS_TRACE_INTERCEPT_REQUESTS_H
#define TOOLS_TRACE_INTERCEPT_REQUESTS_H

#include "backend/cuda/cuda_api.h"

#include <stdbool.h>
#include <string.h>

struct dimensions {
    unsigned x, y, z;
};

struct launch_shape {
    bool is_known;
    struct dimensions grid, block;
    size_t shared_bytes;
    void **args, **extra;
};

static inline struct launch_shape shape_of_config(const struct cuda_launch_config *config,
                                                  void **args, void **extra) {
    struct launch_shape shape = {config != NULL, {0, 0, 0}, {0, 0, 0}, 0, args, extra};
    if (config) {
        memcpy(&shape.grid, config->grid, sizeof shape.grid);
        memcpy(&shape.block, config->block, sizeof shape.block);
        shape.shared_bytes = config->shared_bytes;
    }
    return shape;
}

struct ipc_handle {
    char bytes[64];
};

struct opaque;

#define AS(kind, value) {KIND_##kind, (uintptr_t)(value)}
#define USES(...) .uses = {__VA_ARGS__}
#define MAKES(kind, pointer) .makes = KIND_##kind, .output = (pointer)
#define CREATES(kind, pointer) .role = ROLE_CREATE, MAKES(kind, pointer)
#define ALLOCATES(kind, pointer, bytes) CREATES(kind, pointer), .size = (bytes)
#define LOADS(kind, pointer) .role = ROLE_LOAD, MAKES(kind, pointer)
#define FINDS(kind, pointer, owner) .role = ROLE_FIND, MAKES(kind, pointer), .uses = {owner}
#define RELEASES(...) .role = ROLE_RELEASE, .uses = {__VA_ARGS__}
#define LAUNCHES(...) .role = ROLE_LAUNCH, .uses = {__VA_ARGS__} /* what, and perhaps a stream */
#define COPIES(...) .uses = {AS(POINTER, a), AS(POINTER, b), __VA_ARGS__}
#define NOTHING .role = ROLE_USE
#define ORDERING(what) .ordering = ORDER_##what
/* For launches whose parameters begin as cuLaunchKernel's do, as cudaLaunchKernel's do, or with a
 * configuration. cudart's configuration begins like the driver's. */
#define SHAPE(args, extra) .launch = {true, {b, c, d}, {e, f, g}, h, args, extra}
#define STUB_SHAPE .launch = {true, b, c, e, NULL, NULL}
#define CONFIGURED_SHAPE(config, args, extra)                                                      \
    .launch = shape_of_config((const struct cuda_launch_config *)(config), args, extra)

#endif
