/* Opens nvJitLink, and links with it. It needs no GPU. */
#include "backend/cuda/link/link.h"
#include "backend/vendor_library.h"

#include <stdio.h>
#include <stdlib.h>

struct nvjitlink;

#define NVJITLINK_CALLS(X)                                                                         \
    X(Create, (struct nvjitlink **, uint32_t, const char *const *))                                \
    X(Destroy, (struct nvjitlink **))                                                              \
    X(AddData, (struct nvjitlink *, int, const void *, size_t, const char *))                      \
    X(Complete, (struct nvjitlink *))                                                              \
    X(GetLinkedCubinSize, (struct nvjitlink *, size_t *))                                          \
    X(GetLinkedCubin, (struct nvjitlink *, void *))                                                \
    X(GetLinkedPtxSize, (struct nvjitlink *, size_t *))                                            \
    X(GetLinkedPtx, (struct nvjitlink *, void *))                                                  \
    X(GetErrorLogSize, (struct nvjitlink *, size_t *))                                             \
    X(GetErrorLog, (struct nvjitlink *, void *))                                                   \
    X(GetInfoLogSize, (struct nvjitlink *, size_t *))                                              \
    X(GetInfoLog, (struct nvjitlink *, void *))

struct calls {
    NVJITLINK_CALLS(VENDOR_POINTER)
};

enum {
    INPUT_CUBIN = 1,
    INPUT_PTX = 2,
    INPUT_LTOIR = 3,
    INPUT_FATBIN = 4,
    NEWEST_MAJOR = 13,
    OLDEST_MAJOR = 12,
    MAX_OPTIONS = 9,
    OPTION_SIZE = TARGET_NAME_SIZE + 8
};

/* Every release exports the names of its major version's first, and not all have plain names. */
static void *find_call(const struct linker *linker, const char *name) {
    char symbol[64];
    snprintf(symbol, sizeof symbol, "__nvJitLink%s_%d_0", name, linker->major);
    return dlsym(linker->library, symbol);
}

/* Returns the name of a call that is missing, or null. */
static const char *resolve(const struct linker *linker, struct calls *calls) {
#define RESOLVE(name, parameters)                                                                  \
    found.name = __extension__(int(*) parameters) find_call(linker, #name);
    struct calls found;
    const char *missing = NULL;
    NVJITLINK_CALLS(RESOLVE)
    NVJITLINK_CALLS(VENDOR_REQUIRE)
    dlerror();
    *calls = found;
    return missing;
}

struct options {
    char words[MAX_OPTIONS][OPTION_SIZE];
    const char *list[MAX_OPTIONS];
    uint32_t count;
};

PRINTF_LIKE(3)
static void add_option(struct options *options, bool is_wanted, const char *format, ...) {
    if (!is_wanted)
        return;
    char *word = options->words[options->count];
    va_list args;
    va_start(args, format);
    vsnprintf(word, OPTION_SIZE, format, args);
    va_end(args);
    options->list[options->count++] = word;
}

static void set_options(const struct link_job *job, struct options *options) {
    const struct jit_options *jit = &job->options;
    add_option(options, true, "-arch=%s", target_name(&job->target).chars);
    add_option(options, link_count_of_kind(job, IMAGE_LTOIR), "-lto");
    add_option(options, job->product == LINK_PTX, "-ptx");
    add_option(options, job->product == LINK_RELOCATABLE, "-r");
    add_option(options, jit->max_registers, "-maxrregcount=%u", jit->max_registers);
    add_option(options, jit->optimization == FATRT_OPTIMIZE_0, "-O0"); /* its other level is 3 */
    add_option(options, jit->flags & FATRT_JIT_DEBUG_INFO, "-g");
    add_option(options, jit->flags & FATRT_JIT_LINE_INFO, "-lineinfo");
    add_option(options, jit->flags & FATRT_JIT_VERBOSE, "-verbose");
}

static bool fetch(struct nvjitlink *handle, int (*get_size)(struct nvjitlink *, size_t *),
                  int (*get)(struct nvjitlink *, void *), struct blob *out) {
    size_t size = 0;
    if (get_size(handle, &size) != 0 || size == 0)
        return false;
    blob_append_zeros(out, size + 1); /* a log's size may leave its NUL out */
    if (out->failed)
        return false;
    out->size--;
    return get(handle, out->data) == 0;
}

static void fetch_log(struct nvjitlink *handle, int (*get_size)(struct nvjitlink *, size_t *),
                      int (*get)(struct nvjitlink *, void *), struct text *out) {
    struct blob log = {0};
    if (fetch(handle, get_size, get, &log))
        text_add(out, "%s", (const char *)log.data);
    blob_free(&log);
}

static int input_type(struct span bytes) {
    enum file_format format = format_of(bytes);
    return format == FORMAT_FATBIN  ? INPUT_FATBIN
           : format == FORMAT_CUBIN ? INPUT_CUBIN
           : format == FORMAT_PTX   ? INPUT_PTX
                                    : INPUT_LTOIR;
}

static int link_inputs(const struct calls *calls, struct nvjitlink *handle,
                       const struct link_job *job, struct blob *storage,
                       struct link_result *result) {
    for (size_t i = 0; i < job->count; i++) {
        struct span bytes = link_input_bytes(job->inputs[i], &storage[i]);
        result->code.failed |= !bytes.size;
        int code = bytes.size ? calls->AddData(handle, input_type(bytes), bytes.data, bytes.size,
                                               job->inputs[i]->name)
                              : -1;
        if (code) {
            text_add(&result->errors, "%s: ", job->inputs[i]->name);
            return code;
        }
    }
    return calls->Complete(handle);
}

static bool run(const struct linker *linker, const struct link_job *job,
                struct link_result *result) {
    struct calls calls;
    struct options options = {0};
    struct nvjitlink *handle = NULL;
    struct blob *storage = calloc(job->count, sizeof *storage);
    result->code.failed |= !storage;
    if (!storage || resolve(linker, &calls)) {
        free(storage);
        return false;
    }
    set_options(job, &options);
    int code = calls.Create(&handle, options.count, options.list);
    if (!code)
        code = link_inputs(&calls, handle, job, storage, result);
    bool is_linked =
        !code &&
        (job->product == LINK_PTX
             ? fetch(handle, calls.GetLinkedPtxSize, calls.GetLinkedPtx, &result->code)
             : fetch(handle, calls.GetLinkedCubinSize, calls.GetLinkedCubin, &result->code));
    if (handle) { /* which a failed creation also gives, for its log */
        fetch_log(handle, calls.GetErrorLogSize, calls.GetErrorLog, &result->errors);
        fetch_log(handle, calls.GetInfoLogSize, calls.GetInfoLog, &result->report);
        calls.Destroy(&handle);
    }
    if (!is_linked && !result->errors.length)
        text_add(&result->errors, "error %d", code);
    for (size_t i = 0; i < job->count; i++)
        blob_free(&storage[i]);
    free(storage);
    return is_linked;
}

enum start_outcome nvjitlink_open(const char *path, int newest_major, struct linker *linker,
                                  struct text *why) {
    static const char *const sonames[] = {"libnvJitLink.so.13", "libnvJitLink.so.12"};
    size_t first = newest_major < NEWEST_MAJOR;
    *linker = (struct linker){.name = "nvJitLink", .is_nvjitlink = true, .run = run};
    enum start_outcome outcome =
        path ? vendor_open(&path, 1, &linker->library, why)
             : vendor_open(sonames + first, COUNT_OF(sonames) - first, &linker->library, why);
    if (outcome != START_OK)
        return outcome;
    struct calls calls;
    for (linker->major = NEWEST_MAJOR; linker->major >= OLDEST_MAJOR; linker->major--)
        if (!resolve(linker, &calls))
            return START_OK;
    text_add(why, "%s lacks the functions of nvJitLink 12 and 13", path ? path : "libnvJitLink");
    return START_FAILED;
}
