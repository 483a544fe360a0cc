/* The copies of the vendors' libraries in the process, and the queries that a preload makes of
 * them. */
#include "tools/preload/vendor_runtime.h"

#include "util/process/lock.h"

#include <stdlib.h>

static struct runtime *_Atomic runtimes;
static PER_THREAD int hip_device;

bool is_library_of(enum api api, const struct loaded_object *object) {
    /* Python wheels add a hash to a soname. */
    static const char *const prefixes[API_COUNT][2] = {
        {"libcuda.so", "libcuda-"}, {"libcudart.", "libcudart-"}, {"libamdhip64.", "libamdhip64-"}};
    return span_starts_with_any(span_of_string(object_soname(object)), prefixes[api],
                                COUNT_OF(prefixes[api]));
}

struct search {
    enum api api;
    struct loaded_object found;
};

static bool take_if_of_api(const struct loaded_object *object, void *state) {
    struct search *search = state;
    if (!is_library_of(search->api, object))
        return false;
    search->found = *object;
    return true;
}

static struct runtime *new_runtime(enum api api, const struct loaded_object *object) {
    size_t path_size = strlen(object->path) + 1;
    struct runtime *runtime = calloc(1, sizeof *runtime + path_size);
    if (!runtime)
        return NULL;
    runtime->api = api;
    runtime->is_static = !is_library_of(api, object);
    runtime->object = *object;
    runtime->object.path = memcpy(runtime + 1, object->path, path_size);
#define FIND(name, parameters) runtime->name = (int(*) parameters)object_function(object, #name);
    RUNTIME_QUERIES(FIND)
    RUNTIME_ACTIONS(FIND)
    runtime->error_name = (const char *(*)(int))object_function(
        object, api == API_HIP ? "hipGetErrorName" : "cudaGetErrorName");
    runtime->error_string = (const char *(*)(int))object_function(
        object, api == API_HIP ? "hipGetErrorString" : "cudaGetErrorString");
    runtime->next = runtimes;
    runtimes = runtime;
    return runtime;
}

static struct runtime *find(enum api api, const struct loaded_object *object) {
    struct runtime *runtime = runtimes;
    while (runtime &&
           (runtime->closed || runtime->api != api || runtime->object.start != object->start))
        runtime = runtime->next;
    return runtime;
}

static struct runtime *find_or_add(enum api api, const struct loaded_object *object) {
    state_lock();
    struct runtime *runtime = find(api, object);
    runtime = runtime ? runtime : new_runtime(api, object);
    state_unlock();
    return runtime;
}

struct runtime *runtime_behind(enum api api, const struct loaded_object *object) {
    static struct runtime unknown[API_COUNT] = {{.api = API_DRIVER, .object.path = ""},
                                                {.api = API_CUDART, .object.path = ""},
                                                {.api = API_HIP, .object.path = ""}};
    struct search search = {api, *object};
    if (!is_library_of(api, object) && !objects_any(take_if_of_api, &search))
        return &unknown[api];
    struct runtime *runtime = find_or_add(api, &search.found);
    return runtime ? runtime : &unknown[api];
}

struct runtime *runtime_add_static(const struct loaded_object *object) {
    return find_or_add(API_CUDART, object);
}

const struct runtime *runtime_static_in(const struct loaded_object *object) {
    return is_library_of(API_CUDART, object) ? NULL : find(API_CUDART, object);
}

struct runtime *runtime_newest(enum api api) {
    struct runtime *runtime = runtimes;
    while (runtime && runtime->api != api)
        runtime = runtime->next;
    return runtime;
}

int runtime_version(struct runtime *runtime) {
    int (*ask)(int *) =
        runtime->api == API_DRIVER ? runtime->cuDriverGetVersion : runtime->cudaRuntimeGetVersion;
    int version = 0;
    if (runtime->hip)
        return (int)runtime->hip->version;
    if (!runtime->known_version && !runtime->closed && ask && ask(&version) == VENDOR_OK)
        runtime->known_version = version;
    return runtime->known_version;
}

void runtimes_note_dlclose(void) {
    for (struct runtime *runtime = runtimes; runtime; runtime = runtime->next) {
        struct loaded_object now;
        if (!runtime->closed && (!object_holding(runtime->object.start, &now) ||
                                 strcmp(now.path, runtime->object.path) != 0))
            runtime->closed = true;
    }
}

static void describe_hip(struct runtime *runtime) {
    int count = 0;
    int version = 0;
    if (!runtime->hipGetDeviceCount || !runtime->hipGetDeviceProperties ||
        !runtime->hipRuntimeGetVersion || runtime->hipGetDeviceCount(&count) != VENDOR_OK ||
        runtime->hipRuntimeGetVersion(&version) != VENDOR_OK)
        return;
    struct hip_devices *devices = calloc(1, sizeof *devices);
    if (!devices)
        return;
    devices->version = (uint32_t)version;
    for (; devices->count < count && devices->count < MAX_DEVICES; devices->count++) {
        struct hip_properties properties[4] = {0}; /* as backend/hip/hip_context.c explains */
        if (runtime->hipGetDeviceProperties(properties, devices->count) != VENDOR_OK)
            continue;
        target_parse_amd(span_of_string(properties->target), &devices->targets[devices->count]);
        devices->block_limits[devices->count].shared_bytes = properties->shared_bytes;
        devices->block_limits[devices->count].threads = properties->block_threads;
    }
    const struct hip_devices *none = NULL;
    if (!atomic_compare_exchange_strong(&runtime->hip, &none, devices))
        free(devices);
}

void runtime_before_hip_call(struct runtime *runtime) {
    if (!runtime->hip)
        describe_hip(runtime);
    const struct hip_devices *devices = runtime->hip;
    if (devices && devices->count > 1 && runtime->hipGetDevice)
        runtime->hipGetDevice(&hip_device);
    else
        hip_device = 0;
}

int runtime_device(const struct runtime *runtime) {
    int device = runtime->api == API_HIP ? hip_device : 0;
    if (runtime->cuCtxGetDevice && runtime->cuCtxGetDevice(&device) != VENDOR_OK)
        return 0;
    return device >= 0 && device < MAX_DEVICES ? device : 0;
}

bool runtime_target(const struct runtime *runtime, int device, struct target *target) {
    int major = 0;
    int minor = 0;
    if (runtime->hip) {
        *target = runtime->hip->targets[device];
        return target_is_named(target);
    }
    if (!runtime->cuDeviceGetAttribute ||
        runtime->cuDeviceGetAttribute(&major, CUDA_DEVICE_MAJOR, device) != VENDOR_OK ||
        runtime->cuDeviceGetAttribute(&minor, CUDA_DEVICE_MINOR, device) != VENDOR_OK)
        return false;
    *target = target_sm((uint32_t)(10 * major + minor), 0);
    return true;
}

bool runtime_hip_has_allocation(const struct runtime *runtime, uintptr_t address) {
    void *base = NULL;
    size_t size = 0;
    if (!runtime->hipMemGetAddressRange || !runtime->hipGetLastError)
        return false;
    if (runtime->hipMemGetAddressRange(&base, &size, (void *)address) != VENDOR_OK)
        runtime->hipGetLastError();
    return (uintptr_t)base == address;
}

void runtime_describe_code(const struct runtime *runtime, vendor_code code, struct text *out) {
    const char *name = runtime->error_name ? runtime->error_name(code) : NULL;
    if (runtime->cuGetErrorName && runtime->cuGetErrorName(code, &name) != VENDOR_OK)
        name = NULL;
    if (name)
        text_add(out, "%s (%d)", name, code);
    else
        text_add(out, "error %d", code);
}

const char *runtime_explain_code(const struct runtime *runtime, vendor_code code) {
    const char *sentence = runtime->error_string ? runtime->error_string(code) : NULL;
    return runtime->cuGetErrorString && runtime->cuGetErrorString(code, &sentence) != VENDOR_OK
               ? NULL
               : sentence;
}

bool runtime_driver_is_running(void) {
    struct search search = {.api = API_DRIVER};
    if (!objects_any(take_if_of_api, &search))
        return false;
    int (*ask)(cuda_context *) =
        (int (*)(cuda_context *))object_function(&search.found, "cuCtxGetCurrent");
    cuda_context context = NULL;
    return ask && ask(&context) == VENDOR_OK;
}
