/* The copies of the vendors' libraries in the process, and the questions that we put to them. */
#ifndef TOOLS_TRACE_STATE_VENDOR_RUNTIME_H
#define TOOLS_TRACE_STATE_VENDOR_RUNTIME_H

#include "backend/cuda/cuda_api.h"
#include "backend/hip/hip_api.h"
#include "tools/preload/loaded_objects.h"
#include "tools/trace/intercept/traced_call.h"

#include <stdatomic.h>

enum {
    MAX_DEVICES = 64
};

/* None of them starts anything, or changes what the program sees. */
#define QUESTIONS(X)                                                                               \
    X(cuCtxGetCurrent, (cuda_context *))                                                           \
    X(cuCtxGetId, (cuda_context, unsigned long long *))                                            \
    X(cuCtxGetDevice, (int *))                                                                     \
    X(cuDeviceGetAttribute, (int *, int, int))                                                     \
    X(cuDriverGetVersion, (int *))                                                                 \
    X(cuGetErrorName, (int, const char **))                                                        \
    X(hipGetDevice, (int *))                                                                       \
    X(hipGetDeviceProperties, (struct hip_properties *, int))

/* Never freed, so records may point to it after the library has been closed. */
struct runtime {
    struct runtime *next;
    enum layer layer;
    struct loaded_object object;
    atomic_bool closed;
#define QUESTION(name, parameters) int(*name) parameters;
    QUESTIONS(QUESTION) /* null for one that it lacks */
#undef QUESTION
    struct native_context *_Atomic primaries[MAX_DEVICES];
};

bool is_library_of(enum layer layer, const struct loaded_object *object);

/* The library that a call to a function of `object` ends in: that object, or behind another preload
 * or a library of stubs, the first that is loaded. */
struct runtime *runtime_behind(enum layer layer, const struct loaded_object *object);

/* The library that knows the call's device: for cudart, the driver. */
const struct runtime *runtime_to_ask(const struct traced_call *call);

/* Marks those that are no longer loaded. */
void runtimes_note_dlclose(void);

/* The calling thread's device; 0 if it has none. */
int runtime_device(const struct runtime *runtime);
bool runtime_target(const struct runtime *runtime, int device, struct target *target);

/* "CUDA_ERROR_LAUNCH_FAILED (719)" or "error 719" */
void runtime_describe_code(const struct runtime *runtime, vendor_code code, struct text *out);

/* Whether a CUDA driver is loaded and says that someone has started it. */
bool runtime_driver_is_running(void);

#endif
