/* Modules. MLIR loads them from constructors, before the program has chosen its device, so they are
 * only kept until the first lookup. */
#include "tools/mlir/mgpu_module.h"

#include "util/blob.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    BUCKETS = 32,
    ADDRESS_BITS = 48
};

struct function {
    struct function *next;
    fatrt_kernel kernel;
    char name[];
};

/* It is used again but never freed, so that an old handle is known for what it is. */
struct module {
    struct module *next;
    _Atomic uintptr_t handle; /* its address below a count of its uses; 0 while it is unused */
    unsigned uses;
    unsigned loaders; /* under the lock; threads that are loading it unasked */
    struct blob image;
    fatrt_optimization optimization;
    _Atomic uint64_t loaded;     /* a fatrt_module */
    _Atomic uint64_t present_in; /* the context that it was last loaded into */
    struct function *_Atomic functions[BUCKETS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t loader_left = PTHREAD_COND_INITIALIZER;
static struct module *_Atomic modules;

static mgpu_module keep(const char *call, struct span image, fatrt_optimization optimization) {
    struct blob copy = {0};
    blob_append(&copy, image);
    pthread_mutex_lock(&lock);
    struct module *module = modules;
    while (module && module->image.data)
        module = module->next;
    if (!module && (module = calloc(1, sizeof *module))) {
        module->next = modules;
        modules = module;
    }
    uintptr_t handle = 0;
    if (module && !copy.failed) {
        module->image = copy;
        module->optimization = optimization;
        handle = module->handle =
            (uintptr_t)module | (uintptr_t)(0x8000 | (module->uses++ & 0x7fff)) << ADDRESS_BITS;
    }
    pthread_mutex_unlock(&lock);
    if (!handle) {
        blob_free(&copy);
        mgpu_fail(call, "out of host memory.");
    }
    return (mgpu_module)handle;
}

mgpu_module mgpuModuleLoad(const void *image, size_t size) {
    if (image && size)
        return keep(__func__, (struct span){image, size}, FATRT_OPTIMIZE_DEFAULT);
    mgpu_fail(__func__, "the image is null or empty.");
    return NULL;
}

mgpu_module mgpuModuleLoadJIT(const char *ptx, int32_t optimization) {
    bool is_level = optimization >= 0 && optimization <= FATRT_OPTIMIZE_4 - FATRT_OPTIMIZE_0;
    if (mgpu_backend == FATRT_BACKEND_CUDA && ptx && ptx[0])
        return keep(__func__, span_of_string(ptx),
                    is_level ? (fatrt_optimization)(FATRT_OPTIMIZE_0 + optimization)
                             : FATRT_OPTIMIZE_DEFAULT);
    mgpu_fail(__func__,
              mgpu_backend == FATRT_BACKEND_CUDA
                  ? "the PTX is null or empty."
                  : "HIP cannot compile assembly.\nLower with gpu-module-to-binary{format=bin}.");
    return NULL;
}

static struct module *module_of(const char *call, mgpu_module handle) {
    struct module *module =
        (struct module *)((uintptr_t)handle & ((UINT64_C(1) << ADDRESS_BITS) - 1));
    if (module->handle == (uintptr_t)handle)
        return module;
    mgpu_fail(call, "the module has been unloaded.");
    return NULL;
}

/* Threads race, and the loser unloads its copy. */
static fatrt_status load(struct module *module, fatrt_context context) {
    fatrt_load_options options = FATRT_STRUCT(fatrt_load_options, .name = "gpu.module",
                                              .optimization = module->optimization);
    fatrt_module mine = FATRT_NO_MODULE;
    uint64_t none = 0;
    fatrt_status status = FATRT_OK;
    if (!module->loaded)
        status =
            fatrt_module_load(context, module->image.data, module->image.size, &options, &mine);
    if (mine.id && !atomic_compare_exchange_strong(&module->loaded, &none, mine.id))
        fatrt_module_unload(mine);
    if (status == FATRT_OK)
        status = fatrt_module_preload((fatrt_module){module->loaded}, context);
    module->present_in = context.id;
    return status;
}

/* A later load would wait for running kernels, which may be waiting for that module's. One that
 * does not suit this device says so when it is asked for. */
static void load_the_others(const struct module *asked, fatrt_context context) {
    for (struct module *other = modules; other; other = other->next) {
        pthread_mutex_lock(&lock);
        bool is_due = other != asked && other->handle && other->present_in != context.id;
        other->loaders += is_due;
        pthread_mutex_unlock(&lock);
        if (!is_due)
            continue;
        load(other, context);
        pthread_mutex_lock(&lock);
        other->loaders--;
        pthread_cond_broadcast(&loader_left);
        pthread_mutex_unlock(&lock);
    }
}

__attribute__((cold, noinline)) static mgpu_function add_function(const char *call,
                                                                  struct module *module,
                                                                  struct function *_Atomic *bucket,
                                                                  const char *name) {
    fatrt_context context;
    fatrt_kernel kernel;
    if (!mgpu_check(call, default_context(&context)))
        return NULL;
    if (!module->loaded || module->present_in != context.id) {
        if (!mgpu_check(call, load(module, context)))
            return NULL;
        load_the_others(module, context);
    }
    if (!mgpu_check(call,
                    fatrt_module_kernel((fatrt_module){module->loaded}, context, name, &kernel)))
        return NULL;
    size_t size = strlen(name) + 1;
    struct function *function = malloc(sizeof *function + size);
    if (function) {
        function->kernel = kernel;
        memcpy(function->name, name, size);
        function->next = *bucket;
        while (!atomic_compare_exchange_weak(bucket, &function->next, function)) {
        }
    }
    return (mgpu_function)(uintptr_t)kernel.id;
}

__attribute__((cold, noinline)) static mgpu_function
find_foreign(const char *call, mgpu_module module, const char *name) {
    struct native_kernel kernel = {.module = module, .name = name};
    struct driver_call driver;
    fatrt_context context;
    if (!module || !name)
        mgpu_fail(call, "the module or the name is null.");
    else if (mgpu_check(call, default_context(&context)) &&
             mgpu_check(call, driver_call_begin(&driver, call, context)))
        driver_call_end(&driver, driver.call.ops->kernel_find(&kernel), "find the kernel");
    return kernel.function;
}

/* MLIR 22 asks before each launch. */
mgpu_function mgpuModuleGetFunction(mgpu_module handle, const char *name) {
    if (!is_ours(handle) || !name)
        return find_foreign(__func__, handle, name);
    struct module *module = module_of(__func__, handle);
    unsigned hash = 0;
    if (!module)
        return NULL;
    for (const char *c = name; *c; c++)
        hash = hash * 3 + (unsigned char)*c;
    struct function *_Atomic *bucket = &module->functions[hash % BUCKETS];
    for (const struct function *function = *bucket; function; function = function->next) {
        size_t same = 0; /* a call of strcmp costs more here than these few bytes do */
        while (name[same] && name[same] == function->name[same])
            same++;
        if (name[same] == function->name[same])
            return (mgpu_function)(uintptr_t)function->kernel.id;
    }
    return add_function(__func__, module, bucket, name);
}

static fatrt_status unload_foreign(mgpu_module native) {
    fatrt_context context;
    fatrt_module module = FATRT_NO_MODULE;
    fatrt_status status = default_context(&context);
    if (status == FATRT_OK)
        status = fatrt_module_adopt(context, native, FATRT_NATIVE_MODULE, FATRT_OWN, &module);
    return status == FATRT_OK ? fatrt_module_unload(module) : status;
}

void mgpuModuleUnload(mgpu_module handle) {
    if (handle && !is_ours(handle))
        mgpu_check_cleanup(__func__, unload_foreign(handle));
    struct module *module = is_ours(handle) ? module_of(__func__, handle) : NULL;
    if (!module)
        return;
    pthread_mutex_lock(&lock);
    module->handle = 0;
    while (module->loaders)
        pthread_cond_wait(&loader_left, &lock);
    pthread_mutex_unlock(&lock);
    fatrt_module loaded = {atomic_exchange(&module->loaded, 0)};
    module->present_in = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct function *next = atomic_exchange(&module->functions[i], NULL), *function;
             (function = next); free(function))
            next = function->next;
    pthread_mutex_lock(&lock);
    blob_free(&module->image);
    pthread_mutex_unlock(&lock);
    mgpu_check_cleanup(__func__, fatrt_module_unload(loaded));
}
