/* Links with the CUDA driver's linker. */
#include "backend/cuda/cuda_link.h"

#include "backend/cuda/cuda_driver.h"

#include <stdlib.h>

enum {
    JIT_TARGET = 9,
    TARGET_SUFFIX_A = 0x10000
};

struct calls {
    CUDA_LINK_CALLS(VENDOR_POINTER)
};

static bool resolve(struct calls *calls, struct text *why) {
    void *library = NULL;
    struct calls found;
    const char *missing = NULL;
    if (vendor_open(&(const char *){"libcuda.so.1"}, 1, &library, why) != START_OK)
        return false;
    CUDA_LINK_CALLS(VENDOR_RESOLVE)
    CUDA_LINK_CALLS(VENDOR_REQUIRE)
    dlerror();
    *calls = found;
    return !missing || refuse(why, "the driver lacks %s", missing);
}

/* The driver keeps no reference to an input's bytes. */
static vendor_code add_input(const struct calls *calls, struct cuda_link *link,
                             const struct link_input *input) {
    struct blob storage = {0};
    struct span bytes = link_input_bytes(input, &storage);
    enum file_format format = format_of(bytes);
    int type = format == FORMAT_FATBIN ? CUDA_LINK_INPUT_FATBIN
               : format == FORMAT_PTX  ? CUDA_LINK_INPUT_PTX
                                       : CUDA_LINK_INPUT_CUBIN;
    vendor_code code = bytes.size ? calls->cuLinkAddData_v2(link, type, bytes.data, bytes.size,
                                                            input->name, 0, NULL, NULL)
                                  : VENDOR_OUT_OF_MEMORY;
    blob_free(&storage);
    return code;
}

static vendor_code link_inputs(const struct calls *calls, const struct link_job *job,
                               struct jit_state *jit, struct blob *out) {
    struct cuda_link *link = NULL;
    unsigned count = cuda_set_jit_options(jit);
    if (job->target.suffix) { /* the context's own target has none */
        jit->keys[count] = JIT_TARGET;
        jit->values[count++] = (void *)(uintptr_t)(TARGET_SUFFIX_A + job->target.number);
    }
    vendor_code code = calls->cuLinkCreate_v2(count, jit->keys, jit->values, &link);
    if (code)
        return code;
    for (size_t i = 0; !code && i < job->count; i++)
        code = add_input(calls, link, job->inputs[i]);
    void *cubin = NULL;
    size_t size = 0;
    if (!code)
        code = calls->cuLinkComplete(link, &cubin, &size);
    if (!code)
        blob_append(out, (struct span){cubin, size});
    calls->cuLinkDestroy(link);
    return code;
}

static bool run(const struct linker *linker, const struct link_job *job,
                struct link_result *result) {
    (void)linker;
    struct calls calls;
    if (!resolve(&calls, &result->errors))
        return false;
    struct jit_state jit = {.options = job->options};
    vendor_code code = result->driver_code = link_inputs(&calls, job, &jit, &result->code);
    if (code)
        text_add(&result->errors, "%s (%d)\n", cuda_error_name(code), code);
    text_add(&result->errors, "%s", jit.errors);
    text_add(&result->report, "%s", jit.report);
    return code == VENDOR_OK;
}

const struct linker cuda_linker = {.name = "The driver's linker", .run = run};
