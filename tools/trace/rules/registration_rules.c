/* The rules about what a compiler's constructors register. */
#include "tools/trace/rules/rules.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/rules/device_link.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/images/image_source.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/stack.h"

#define REMEDY_AT_EXIT                                                                             \
    "link with `fatrt cc`, which keeps modules registered through global destructors"

static const char *name_of(const struct file *file) {
    return file ? path_basename(file->path) : "generated code";
}

/* In a mangled name, an I outside the identifiers opens template arguments. */
static bool is_template(const char *name) {
    struct span rest = span_of_string(name);
    uint64_t length = 0;
    if (!span_starts_with(rest, "_Z"))
        return false;
    while (rest.size && rest.data[0] != 'I')
        rest = span_take_number(&rest, &length) ? span_from(rest, length) : span_from(rest, 1);
    return rest.size;
}

/* Each source file that uses a template kernel registers it. In one linked file that is harmless:
 * the copies are built alike, and come and go together. */
static void check_duplicate(struct traced_call *call, const struct facts *first,
                            const struct file *second) {
    const struct file *file = first->item.origin.file;
    if (file != second)
        handle_table_note_rival(call->route.runtime, first->item.handle, second);
    struct finding_builder *builder =
        file == second && is_template(first->name)
            ? NULL
            : finding_open(RULE_DUPLICATE_KERNEL, call, (uintptr_t)file * 31 + (uintptr_t)second);
    if (!builder)
        return;
    text_add(&builder->message,
             "%s registers kernel %s for a host stub that has one. The first is launched for both, "
             "and neither once that is unregistered",
             name_of(second), call->request.name ? call->request.name : "");
    text_add(&builder->cause, "%s has registered kernel %s for the same stub", name_of(file),
             first->name);
    text_add(
        &builder->remedy,
        "define the kernel once, or keep each library's stubs to itself with -fvisibility=hidden");
    finding_close();
}

static void register_stub(struct traced_call *call, struct item *item, int64_t spent) {
    struct facts facts;
    struct handle binary = call->request.uses[0];
    struct file *file =
        handle_table_find(item->runtime, binary, &facts) ? facts.item.origin.file : NULL;
    if (file) {
        file->kernels++;
        file->registering += spent;
    }
    if (handle_table_find(item->runtime, item->handle, &facts) && !facts.item.released)
        check_duplicate(call, &facts, file);
    else
        handle_table_add(item, binary, call->request.name, NULL);
}

void rules_register(struct traced_call *call, struct item *item, int64_t spent) {
    if (item->handle.kind == KIND_STUB) {
        register_stub(call, item, spent);
        return;
    }
    output_lock();
    event_log_begin();
    output_unlock();
    item->origin = image_source_origin(call->request.image, call->caller);
    item->origin.image = call->request.image;
    if (item->origin.file) {
        item->origin.file->binaries++;
        item->origin.file->registering += spent;
    }
    handle_table_add(item, (struct handle){0}, NULL, NULL);
}

static void report_unregistered(struct traced_call *call, const struct facts *stub) {
    const struct item *item = &stub->item;
    bool has_rival = item->rival && item->rival->live_binaries;
    struct finding_builder *builder =
        finding_open(has_rival ? RULE_DUPLICATE_KERNEL : RULE_LAUNCH_UNREGISTERED, call,
                     ~item->handle.address); /* distinct from the subject that report_early uses */
    if (!builder)
        return;
    text_add(&builder->message, "kernel %s was launched after its module was unregistered",
             stub->name);
    if (has_rival)
        text_add(&builder->message, "; the one that %s registered for the same stub is not used",
                 name_of(item->rival));
    text_add(&builder->cause, "the module was ended by ");
    describe_call_site(&item->release, &builder->cause);
    text_add(&builder->remedy, "%s",
             has_rival ? "keep each library's stubs to itself with -fvisibility=hidden"
             : session_phase == PHASE_EXITING
                 ? REMEDY_AT_EXIT
                 : "keep the module's library open until its last launch");
    finding_close();
}

/* The path of the runtime that was asked to launch. A static cudart is seen only when it calls the
 * driver. */
static const char *launcher_of(const struct traced_call *call) {
    struct loaded_object object = call->route.runtime->object;
    if (call->callee->api == API_DRIVER)
        object_holding((uintptr_t)call->caller, &object);
    return object.path;
}

static void report_foreign(struct traced_call *call, const char *kernel, const char *home) {
    struct finding_builder *builder =
        finding_open(RULE_TWO_RUNTIMES, call, call->request.uses[0].address);
    if (!builder)
        return;
    text_add(&builder->message, "kernel %s was launched through %s, which does not know it", kernel,
             launcher_of(call));
    text_add(&builder->cause, "it is registered with another copy of the runtime, in %s", home);
    text_add(&builder->remedy, "launch it from the library that defines it, or link both to one "
                               "shared runtime (nvcc -cudart shared)");
    finding_close();
}

static void report_early(struct traced_call *call, const struct location *stub,
                         const struct loaded_object *object) {
    struct loaded_object twin;
    struct finding_builder *builder =
        finding_open(RULE_LAUNCH_UNREGISTERED, call, call->request.uses[0].address);
    if (!builder)
        return;
    text_add(&builder->message, "%s (%s) was launched, and no kernel is registered for it",
             stub->function, stub->library);
    if (device_link_find_twin(object, &twin)) {
        text_add(
            &builder->cause,
            "the same relocatable code was device-linked twice, into both %s and %s. The loader "
            "binds the two to one registration function, so neither registers as it should",
            path_basename(object->path), path_basename(twin.path));
        text_add(&builder->remedy, "put each -rdc object into only one of the two, or hide the "
                                   "library's copy with -Xlinker -Bsymbolic or a version script");
    } else if (session_phase == PHASE_STARTING) {
        text_add(&builder->cause,
                 "this global constructor runs before the one that registers the kernel");
        text_add(
            &builder->remedy,
            "link with `fatrt cc`, which registers every module first, or launch it from main");
    } else if (session_phase == PHASE_EXITING && call->callee->api == API_DRIVER) {
        text_add(&builder->cause, "an earlier exit handler has probably unregistered its module");
        text_add(&builder->remedy, REMEDY_AT_EXIT);
    } else {
        text_add(&builder->cause, "its module is not registered, or it is no kernel's stub");
        text_add(&builder->remedy, "if the launch is in a library's constructor, link that with "
                                   "`fatrt cc`; code built with -rdc needs a device link");
    }
    finding_close();
}

/* cudart also takes a kernel handle in place of a stub, and such a handle lies in no loaded
 * file. */
void rules_blame_stub(struct traced_call *call) {
    static struct location location;
    struct handle stub = {KIND_STUB, call->request.uses[0].address};
    struct facts facts;
    struct loaded_object object;
    if (!stub.address && call->request.role == ROLE_LAUNCH) {
        rules_blame_null_stub(call);
    } else if (handle_table_find(call->route.runtime, stub, &facts)) {
        if (facts.item.released)
            report_unregistered(call, &facts);
    } else if (handle_table_find_stub(stub.address, &facts)) {
        report_foreign(call, facts.name, facts.item.runtime->object.path);
    } else if (object_holding(stub.address, &object)) {
        output_lock();
        symbolize((const void *)(stub.address + 1), &location);
        if (call->callee->api != API_HIP && strcmp(object.path, launcher_of(call)) != 0 &&
            file_has_private_runtime(object.path))
            report_foreign(call, location.function, object.path);
        else
            report_early(call, &location, &object);
        output_unlock();
    }
}

static void report_unmapped(const struct file *file, const struct call_site *site) {
    struct finding_builder *builder =
        finding_open_at(RULE_UNMAPPED_WHILE_REGISTERED, site, (uintptr_t)file);
    if (!builder)
        return;
    uint64_t count = file->live_binaries;
    text_add(&builder->message,
             "%s was closed with %" PRIu64
             " module%s still registered, so the runtime points into memory that is gone",
             name_of(file), count, plural(count));
    text_add(&builder->cause,
             "it registered its code, and nothing unregistered that when it was closed");
    text_add(&builder->remedy,
             "unregister in a destructor or an atexit handler of that library, or "
             "open it with RTLD_NODELETE");
    finding_close();
}

void rules_after_dlclose(const void *caller) {
    for (const struct file *file = newest_file; file; file = file->older) {
        struct loaded_object now;
        struct call_site site = {0};
        if (!file->live_binaries ||
            (object_holding(file->start, &now) && strcmp(now.path, file->path) == 0))
            continue;
        stack_from(caller, site.frames, CALL_SITE_FRAMES);
        report_unmapped(file, &site);
        handle_table_release_binaries(file, &site);
    }
}
