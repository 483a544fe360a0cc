/* The fake driver's launches. It knows the kernels of the tests and the samples by name. */
#include "tests/fake/fake.h"

#include "fatbin/format/image_abi.h"
#include "lifecycle/fault/assert_record.h"

#include <dlfcn.h>

static size_t param_size(cuda_function function, size_t index) {
    struct cursor cursor = cursor_at(blob_span(&function->symbol->params), 4 * index);
    return cursor_u32(&cursor);
}

int cuFuncGetParamInfo(cuda_function function, size_t index, size_t *offset, size_t *size) {
    ENTER(NEEDS_DRIVER);
    int code = fake_control.version < 12040 ? 801 : fake_check(&function->module->object, 400);
    if (code)
        return code;
    *offset = *size = 0;
    for (size_t i = 0; i <= index; i++) {
        size_t end = *offset + *size;
        if (!(*size = param_size(function, i)))
            return 1;
        size_t alignment = *size < sizeof(uint64_t) ? *size : sizeof(uint64_t);
        *offset = (end + alignment - 1) / alignment * alignment;
    }
    return 0;
}

/* A library's kernel is its module's function here. */
int cuKernelGetParamInfo(cuda_function kernel, size_t index, size_t *offset, size_t *size) {
    return cuFuncGetParamInfo(kernel, index, offset, size);
}

int cuKernelGetAttribute(int *value, int attribute, cuda_function kernel, int device) {
    return device < fake_control.device_count ? cuFuncGetAttribute(value, attribute, kernel) : 101;
}

int cuKernelGetFunction(cuda_function *function, cuda_function kernel) {
    *function = kernel;
    return 0;
}

int cuFuncGetName(const char **name, cuda_function function) {
    *name = function->symbol->name;
    return 0;
}

int cuKernelGetName(const char **name, cuda_function kernel) {
    return cuFuncGetName(name, kernel);
}

int cuFuncGetAttribute(int *value, int attribute, cuda_function function) {
    ENTER(NEEDS_DRIVER);
    *value = function->attributes[attribute];
    return fake_check(&function->module->object, 400);
}

int cuFuncSetAttribute(cuda_function function, int attribute, int value) {
    ENTER(NEEDS_DRIVER);
    if (attribute < CUDA_FUNCTION_DYNAMIC_SHARED || value > SHARED_OPT_IN)
        return 1;
    function->attributes[attribute] = value;
    return fake_check(&function->module->object, 400);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, cuda_function function, int threads,
                                                size_t shared_bytes) {
    ENTER(NEEDS_CONTEXT);
    int by_threads = threads < 64 ? 32 : 2048 / threads;
    int by_memory = (int)(SHARED_OPT_IN / (shared_bytes + 1));
    bool fits = shared_bytes <= (size_t)function->attributes[CUDA_FUNCTION_DYNAMIC_SHARED];
    *count = !fits ? 0 : by_threads < by_memory ? by_threads : by_memory;
    return fake_check(&function->module->object, 400);
}

int cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, cuda_function function,
                                     cuda_shared_size *size_of, size_t shared_bytes, int limit) {
    *threads = limit ? limit : 1024;
    return size_of ? 1
                   : cuOccupancyMaxActiveBlocksPerMultiprocessor(grid, function, *threads,
                                                                 shared_bytes);
}

static void saxpy(const struct work *work) {
    float a = 0;
    memcpy(&a, &work->args[1], sizeof a);
    const float *x = (const float *)work->args[2];
    float *y = (float *)work->args[3];
    for (size_t i = 0; i < work->args[0] && i < work->threads; i++)
        y[i] += a * x[i];
}

/* What FATRT_CHECK_BOUNDS does, by the protocol in docs/assertions.md. */
static void record_bounds(cuda_module module, unsigned thread, int index, int size) {
    const struct fatrt_assert_channel *channel = (void *)fake_variable(module, ASSERT_CHANNEL_NAME);
    struct fatrt_assert_record *record = (void *)channel->record;
    unsigned *claim = (unsigned *)channel->claim;
    if (!record)
        return;
    if (!fake_is_registered(record) || !fake_buffer_id(claim) || *claim)
        fake_crash("a kernel found its channel armed with memory that is gone, or not cleared");
    *claim = 2;
    *record = (struct fatrt_assert_record){
        .line = 8,
        .thread = {thread},
        .kinds = {FATRT_ASSERT_INT64, FATRT_ASSERT_INT64},
        .values = {(unsigned long long)index, (unsigned long long)size},
        .file = "lookup.cu",
        .function = "lookup",
        .condition = "0 <= index < size",
        .format = "index %lld is out of bounds for size %lld"};
    __atomic_store_n(&record->ready, 1, __ATOMIC_RELEASE);
}

static void lookup(const struct work *work) {
    const int *table = (const int *)work->args[0];
    int size = (int)work->args[1];
    int *indexes = (int *)work->args[2];
    for (unsigned i = 0; i < work->threads; i++) {
        if (indexes[i] < 0 || indexes[i] >= size) {
            record_bounds(work->function->module, i, indexes[i], size);
            fake_set_fault(work->function->module->object.context, fake_control.trap_code);
            return;
        }
        indexes[i] = table[indexes[i]];
    }
}

uint32_t fake_run(const struct work *work) {
    cuda_module module = work->function->module;
    struct span name = span_of_string(work->function->symbol->name);
    int *out = (int *)work->args[0];
    if (span_is(name, "set"))
        *out = (int)work->args[1] + *fake_variable(module, "bias");
    else if (span_is(name, "add_one"))
        ++*out;
    else if (span_is(name, "cluster_size"))
        *out = (int)work->cluster_size;
    else if (span_is(name, "through_shared") && work->args[1] <= work->shared_bytes)
        *out = (int)work->args[1];
    else if (span_is(name, "saxpy"))
        saxpy(work);
    else if (span_is(name, "lookup"))
        lookup(work);
    else if (span_is(name, "fault") || span_is(name, "through_shared"))
        fake_set_fault(module->object.context, fake_control.trap_code);
    return span_is(name, "slow") || span_is(name, "ncclDevKernel_slow") ? (uint32_t)work->args[0]
                                                                        : 0;
}

int cuLaunchKernelEx(const struct cuda_launch_config *config, cuda_function function, void **args,
                     void **extra) {
    ENTER(NEEDS_DRIVER);
    unsigned block = config->block[0] * config->block[1] * config->block[2];
    struct work work = {.function = function,
                        .threads = block * config->grid[0] * config->grid[1] * config->grid[2],
                        .shared_bytes = config->shared_bytes,
                        .cluster_size = 1};
    int code = memcmp((const void *)function, (const void *)&function, sizeof(void *))
                   ? 400
                   : fake_check(&function->module->object, 400);
    if (code)
        return code;
    if (extra || work.threads == 0 || block > 1024 ||
        work.shared_bytes > (unsigned)function->attributes[CUDA_FUNCTION_DYNAMIC_SHARED])
        return 1;
    for (size_t i = 0; i < COUNT_OF(fake_control.launch_attributes); i++)
        fake_control.launch_attributes[i] = 0;
    for (unsigned i = 0; i < config->attribute_count; i++) {
        const unsigned *words = config->attributes[i].value.words;
        fake_control.launch_attributes[config->attributes[i].id] = (int)words[0];
        if (config->attributes[i].id == CUDA_LAUNCH_CLUSTER)
            work.cluster_size = words[0] * words[1] * words[2];
    }
    for (size_t i = 0, size; i < MAX_ARGS && (size = param_size(function, i)); i++)
        memcpy(&work.args[i], args[i], size < sizeof work.args[i] ? size : sizeof work.args[i]);
    return fake_submit(&work, config->stream);
}

int cuLaunchKernel(cuda_function function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   cuda_stream stream, void **args, void **extra) {
    struct cuda_launch_config config = {.grid = {grid_x, grid_y, grid_z},
                                        .block = {block_x, block_y, block_z},
                                        .shared_bytes = shared_bytes,
                                        .stream = stream};
    return cuLaunchKernelEx(&config, function, args, extra);
}
