/* The rule about a kernel that is not in its module. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/rules/images/image_source.h"

#include <stdlib.h>

enum {
    MAX_NEAREST = 3,
    MAX_COMPARED = 128 /* characters of the name that was asked for */
};

#define REMEDY_FOR_HOST_ONLY_KERNEL                                                                \
    "instantiate the kernel where the device pass sees it too: outside any #ifdef __CUDA_ARCH__, " \
    "and with template arguments that do not depend on that macro"

/* The edits that turn `wanted` into a part of `name`, which may add a suffix or be mangled. Of two
 * names with equal edits, the shorter is nearer. */
static size_t distance(const char *wanted, const char *name) {
    size_t length = strnlen(wanted, MAX_COMPARED);
    size_t edits[MAX_COMPARED + 1];
    size_t best = length;
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    for (const char *at = name; *at; at++) {
        for (size_t i = 1, diagonal = 0; i <= length; i++) {
            size_t replaced = diagonal + (wanted[i - 1] != *at);
            size_t skipped = 1 + (edits[i] < edits[i - 1] ? edits[i] : edits[i - 1]);
            diagonal = edits[i];
            edits[i] = replaced < skipped ? replaced : skipped;
        }
        best = edits[length] < best ? edits[length] : best;
    }
    return best * NAME_SIZE + strnlen(name, NAME_SIZE - 1);
}

struct nearest {
    unsigned count; /* of the module's kernels */
    const char *names[MAX_NEAREST];
    size_t distances[MAX_NEAREST];
};

static void consider(struct nearest *nearest, const char *name, size_t its_distance) {
    for (size_t i = 0; name && i < MAX_NEAREST; i++)
        if (!nearest->names[i] || its_distance < nearest->distances[i]) {
            const char *displaced = nearest->names[i];
            size_t displaced_distance = nearest->distances[i];
            nearest->names[i] = name;
            nearest->distances[i] = its_distance;
            name = displaced;
            its_distance = displaced_distance;
        }
}

/* The driver lists a module's kernels from CUDA 12.4 on. */
static bool find_nearest(const struct traced_call *call, struct nearest *nearest) {
    const struct runtime *runtime = call->route.runtime;
    void *owner = (void *)call->request.uses[0].address;
    bool is_library = call->request.uses[0].kind == KIND_LIBRARY;
    int (*get_name)(const char **, cuda_function) =
        is_library ? runtime->cuKernelGetName : runtime->cuFuncGetName;
    if (!get_name ||
        !(is_library ? runtime->cuLibraryEnumerateKernels != NULL
                     : runtime->cuModuleEnumerateFunctions != NULL) ||
        (is_library ? runtime->cuLibraryGetKernelCount(&nearest->count, owner)
                    : runtime->cuModuleGetFunctionCount(&nearest->count, owner)) != VENDOR_OK)
        return false;
    cuda_function *kernels = (cuda_function *)calloc(nearest->count + 1, sizeof *kernels);
    bool listed =
        kernels && (!nearest->count ||
                    (is_library ? runtime->cuLibraryEnumerateKernels(kernels, nearest->count, owner)
                                : runtime->cuModuleEnumerateFunctions(kernels, nearest->count,
                                                                      owner)) == VENDOR_OK);
    for (unsigned i = 0; listed && i < nearest->count; i++) {
        const char *name = NULL;
        if (get_name(&name, kernels[i]) == VENDOR_OK && name)
            consider(nearest, name, distance(call->request.name, name));
    }
    free((void *)kernels);
    return listed;
}

static void describe_nearest(const struct nearest *nearest, struct text *out) {
    text_add(out, "it has %u kernel%s%s", nearest->count, plural(nearest->count),
             nearest->names[0] ? ", and the nearest names are:" : "");
    for (size_t i = 0; i < MAX_NEAREST && nearest->names[i]; i++)
        text_add(out, "\n%s", nearest->names[i]);
}

static const char *remedy_for(const struct traced_call *call, const struct nearest *nearest) {
    if (call->outermost.stub)
        return REMEDY_FOR_HOST_ONLY_KERNEL;
    if (nearest->names[0] && after_prefix(nearest->names[0], "_Z") &&
        !after_prefix(call->request.name, "_Z"))
        return "declare the kernel extern \"C\", or ask for its mangled name, which `fatrt list "
               "--kernels --json` gives";
    return "ask for a name that the module has; `fatrt list --kernels` shows them all";
}

/* cudart remembers that a lookup has failed, and does not ask the driver again. */
static void blame_registered_kernel(struct traced_call *call) {
    struct facts facts;
    bool is_missing = (call->code == VENDOR_NOT_FOUND || call->code == NO_DEVICE_FUNCTION) &&
                      handle_table_find(call->route.runtime, call->request.uses[0], &facts);
    struct finding_builder *builder =
        is_missing ? failure_open(RULE_KERNEL_NOT_FOUND, call, call->request.uses[0].address)
                   : NULL;
    if (!builder)
        return;
    builder->is_note = builder->quiet;
    text_add(&builder->message, " for ");
    describe_source(&facts, &builder->message);
    text_add(&builder->cause,
             "the host code has registered it, but the image that was loaded does not have it");
    text_add(&builder->remedy, REMEDY_FOR_HOST_ONLY_KERNEL);
    failure_close(call, builder);
}

/* A program may look for a kernel that is optional, but a launch needs the one that it registered.
 */
void rules_blame_lookup(struct traced_call *call) {
    struct nearest nearest = {0};
    struct facts facts;
    if (call->request.uses[0].kind == KIND_STUB)
        blame_registered_kernel(call);
    if (call->code != VENDOR_NOT_FOUND || call->request.role != ROLE_FIND || !call->request.name)
        return;
    bool is_listed = !failure_is_a_vendor_s(call) && find_nearest(call, &nearest);
    bool is_known = handle_table_find(call->route.runtime, call->request.uses[0], &facts);
    struct finding_builder *builder =
        failure_open(RULE_KERNEL_NOT_FOUND, call, span_hash(span_of_string(call->request.name), 0));
    if (!builder)
        return;
    builder->is_note = builder->quiet || !call->outermost.stub;
    text_add(&builder->message, ": there is no kernel %s in ", call->request.name);
    if (is_known)
        describe_source(&facts, &builder->message);
    else
        text_add(&builder->message, "the module");
    if (is_listed)
        describe_nearest(&nearest, &builder->cause);
    text_add(&builder->remedy, "%s", remedy_for(call, &nearest));
    failure_close(call, builder);
}

/* That is what nvcc makes of a launch of a template kernel that the device pass never saw. */
void rules_blame_null_stub(struct traced_call *call) {
    struct finding_builder *builder = failure_open(RULE_KERNEL_NOT_FOUND, call, 0);
    if (!builder)
        return;
    builder->is_note = builder->quiet;
    text_add(&builder->message, ": it was given a null kernel%s%s",
             builder->blame.host_stub[0] ? " for " : "", builder->blame.host_stub);
    text_add(&builder->cause, "nvcc compiles a launch to that if only the host pass instantiated "
                              "the kernel's template, so that the device code does not have it");
    text_add(&builder->remedy, REMEDY_FOR_HOST_ONLY_KERNEL);
    failure_close(call, builder);
}
