/* The rule about code that HIP does not load. HIP's error for that differs by version, and may be a
 * crash, so the rule goes by the image. */
#include "tools/trace/rules/rules.h"

#include "fatbin/match/hip_support.h"
#include "fatbin/match/match.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/images/image_source.h"
#include "tools/trace/rules/images/rocr.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/state/context_table.h"

#include <signal.h>

struct code {
    const struct runtime *runtime; /* null if there is no code */
    const void *image;
    const char *path;
    struct origin origin;
};

/* Why a GPU cannot run some code. */
struct obstacle {
    struct facts facts;
    struct text cause, remedy;
    bool is_compressed;
};

static PER_THREAD struct code loading;

static struct code code_of_load(const struct traced_call *call) {
    const struct request *request = &call->request;
    return (struct code){call->route.runtime, request->image, request->path,
                         image_source_origin(request->image, call->outermost.caller)};
}

static struct code code_of_binary(const struct item *item) {
    return (struct code){item->runtime, item->origin.image, NULL, item->origin};
}

void rules_note_hip_load(const struct traced_call *call) {
    loading = call ? code_of_load(call) : (struct code){0};
}

/* `found_none` means that HIP has said that it has no image. */
static bool judge(struct span bytes, const struct target *gpu, uint32_t version, bool found_none,
                  struct obstacle *obstacle) {
    struct image image;
    bool chosen = match_choose_for_hip(bytes, gpu, &image);
    obstacle->is_compressed = chosen && image.kind == IMAGE_COMPRESSED_BUNDLE;
    if (!chosen)
        describe_images(&obstacle->facts, &obstacle->cause);
    else if (hip_cannot_load(version, &image, &obstacle->cause, &obstacle->remedy))
        return true;
    else if (!found_none || image.kind == IMAGE_CODE_OBJECT)
        return false;
    else
        text_add(&obstacle->cause, "%s",
                 image.kind == IMAGE_SPIRV
                     ? "its SPIR-V does not compile"
                     : "HIP finds none in its compressed bundle; `fatrt list` shows what that has");
    (match_find_pruning(bytes, gpu).size ? match_prune_remedy : match_remedy)(gpu,
                                                                              &obstacle->remedy);
    return true;
}

static bool find_obstacle(const struct code *code, const struct target *gpu, bool found_none,
                          struct obstacle *obstacle) {
    struct image_facts image;
    const struct hip_devices *devices = code->runtime->hip;
    text_clear(&obstacle->cause);
    text_clear(&obstacle->remedy);
    image_facts_open(code->image, code->path, &image);
    obstacle->facts.item.origin = code->origin;
    image_source_note(&image, code->path, &obstacle->facts);
    bool found = image.list.length && target_is_named(gpu) &&
                 judge(image.bytes, gpu, devices ? devices->version : HIP_UNKNOWN_OLD_RELEASE,
                       found_none, obstacle);
    image_facts_close(&image);
    return found;
}

static void describe_obstacle(const struct obstacle *obstacle, int device, const struct target *gpu,
                              struct finding_builder *builder) {
    describe_source(&obstacle->facts, &builder->message);
    text_add(&builder->message, " has no image that runs on device %d (%s)", device,
             target_name(gpu).chars);
    text_add(&builder->cause, "%s", obstacle->cause.chars);
    describe_library(runtime_newest(API_HIP), &builder->cause);
    text_add(&builder->remedy, "%s",
             builder->is_note ? REMEDY_FOR_VENDOR_LIBRARY : obstacle->remedy.chars);
}

void rules_blame_hip_image(struct traced_call *call) {
    struct obstacle obstacle;
    struct code code = {0};
    struct target gpu;
    const struct runtime *runtime = call->route.runtime;
    struct handle first = call->request.uses[0];
    bool found_none = call->code == VENDOR_NO_BINARY || call->code == VENDOR_INVALID_IMAGE ||
                      call->code == NO_DEVICE_FUNCTION;
    int device = runtime_device(runtime);
    obstacle.facts.name[0] = '\0';
    if (call->request.role == ROLE_LOAD)
        code = code_of_load(call);
    else if (first.kind == KIND_STUB && handle_table_find(runtime, first, &obstacle.facts) &&
             !obstacle.facts.item.released)
        code = code_of_binary(&obstacle.facts.item);
    if (!code.runtime || !runtime_target(runtime, device, &gpu) ||
        !find_obstacle(&code, &gpu, found_none, &obstacle))
        return;
    const struct file *file = code.origin.file;
    struct finding_builder *builder = finding_open(RULE_NO_IMAGE, call, (uintptr_t)file);
    if (!builder)
        return;
    builder->is_note = builder->quiet = file && is_vendor_file(file->path);
    describe_obstacle(&obstacle, device, &gpu, builder);
    failure_close(call, builder);
}

/* HIP 5 aborts for a missing image. On a compressed bundle that it cannot read, HIP crashes
 * before 6.3, and 6.3 aborts if that is in a file. */
static int signal_for(const struct code *code, const struct obstacle *obstacle) {
    const struct hip_devices *devices = code->runtime->hip;
    return obstacle->is_compressed && (!devices || devices->version < HIP_RELEASE(6, 3)) ? SIGSEGV
                                                                                         : SIGABRT;
}

/* The output lock guards the static buffers, which a signal handler's stack may have no room for.
 */
static bool report_crash(const struct code *code, int device, const struct target *gpu,
                         const struct fatal_signal *signal) {
    static struct obstacle obstacle;
    if (!find_obstacle(code, gpu, false, &obstacle) ||
        signal->number != signal_for(code, &obstacle))
        return false;
    struct finding_builder *builder =
        finding_open_at(RULE_NO_IMAGE, NULL, (uintptr_t)code->origin.file);
    if (builder) {
        describe_obstacle(&obstacle, device, gpu, builder);
        text_add(&builder->message, ", and for that HIP has ended the process with %s",
                 signal->name);
        finding_close();
    }
    return true;
}

static bool blame_on_any_device(const struct code *code, const struct hip_devices *devices,
                                const struct fatal_signal *signal) {
    for (int i = 0; i < devices->count; i++)
        if (report_crash(code, i, &devices->targets[i], signal))
            return true;
    return false;
}

/* hipGetProcAddress came with HIP 6.2. */
static bool is_old_hip_before_its_start(const struct runtime *runtime) {
    return runtime->api == API_HIP && !runtime->hip && !runtime->closed && runtime->object.start &&
           !object_function(&runtime->object, "hipGetProcAddress");
}

/* An old HIP reads every registered binary while it starts, for each of its devices. */
static bool blame_registered(const struct fatal_signal *signal) {
    static struct hip_devices devices;
    static struct facts binary;
    bool asked = false;
    for (uint64_t serial = 0; handle_table_next_binary(&serial, &binary);) {
        struct code code = code_of_binary(&binary.item);
        if (!is_old_hip_before_its_start(code.runtime))
            continue;
        if (!asked)
            rocr_list_gpus(&devices);
        asked = true;
        if (blame_on_any_device(&code, &devices, signal))
            return true;
    }
    return false;
}

bool rules_blame_hip_image_for_crash(const struct fatal_signal *signal) {
    const struct hip_devices *devices = loading.runtime ? loading.runtime->hip : NULL;
    if (!devices)
        return !tracker.drivers[FATRT_BACKEND_HIP] && blame_registered(signal);
    int device = runtime_device(loading.runtime);
    return report_crash(&loading, device, &devices->targets[device], signal) ||
           blame_on_any_device(&loading, devices, signal);
}
