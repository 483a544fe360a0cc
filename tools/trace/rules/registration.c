/* The rules about what a compiler's constructors register. */
#include "tools/trace/rules/rules.h"

#include "tools/trace/output/finding.h"
#include "tools/trace/runtime.h"
#include "tools/trace/session.h"
#include "tools/trace/stack.h"

#define REMEDY_AT_EXIT                                                                             \
    "link with `fatrt cc`, which keeps modules registered through global destructors"

static const char *name_of(const struct file *file) {
    return file ? last_part(file->path) : "generated code";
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
static void judge_duplicate(struct call *call, const struct facts *first,
                            const struct file *second) {
    const struct file *file = first->item.origin.file;
    if (file != second)
        books_note_rival(call->route.runtime, first->item.handle, second);
    struct draft *draft =
        file == second && is_template(first->name)
            ? NULL
            : finding_open(RULE_DUPLICATE_KERNEL, call, (uintptr_t)file * 31 + (uintptr_t)second);
    if (!draft)
        return;
    text_add(&draft->message,
             "%s registers kernel %s for a host stub that has one. The first is launched for both, "
             "and neither once that is unregistered",
             name_of(second), call->request.name ? call->request.name : "");
    text_add(&draft->cause, "%s has registered kernel %s for the same stub", name_of(file),
             first->name);
    text_add(
        &draft->remedy,
        "define the kernel once, or keep each library's stubs to itself with -fvisibility=hidden");
    finding_close();
}

static void register_stub(struct call *call, struct item *item, int64_t spent) {
    struct facts facts;
    struct handle binary = call->request.uses[0];
    struct file *file = books_find(item->runtime, binary, &facts) ? facts.item.origin.file : NULL;
    if (file) {
        file->kernels++;
        file->registering += spent;
    }
    if (books_find(item->runtime, item->handle, &facts) && !facts.item.released)
        judge_duplicate(call, &facts, file);
    else
        books_add(item, binary, call->request.name, NULL);
}

void rules_register(struct call *call, struct item *item, int64_t spent) {
    if (item->handle.kind == KIND_STUB) {
        register_stub(call, item, spent);
        return;
    }
    output_lock();
    event_log_begin();
    output_unlock();
    struct file *file = file_holding(call->request.image);
    item->origin = (struct origin){.file = file ? file : file_holding(call->caller),
                                   .in_file = file,
                                   .image = call->request.image};
    if (item->origin.file) {
        item->origin.file->binaries++;
        item->origin.file->registering += spent;
    }
    books_add(item, (struct handle){0}, NULL, NULL);
}

static void report_unregistered(struct call *call, const struct facts *stub) {
    const struct item *item = &stub->item;
    bool has_rival = item->rival && item->rival->living_binaries;
    struct draft *draft =
        finding_open(has_rival ? RULE_DUPLICATE_KERNEL : RULE_LAUNCH_UNREGISTERED, call,
                     ~item->handle.address); /* apart from a launch that was too early */
    if (!draft)
        return;
    text_add(&draft->message, "kernel %s was launched after its module was unregistered",
             stub->name);
    if (has_rival)
        text_add(&draft->message, "; the one that %s registered for the same stub is not used",
                 name_of(item->rival));
    text_add(&draft->cause, "the module was ended by ");
    describe_deed(&item->release, &draft->cause);
    text_add(&draft->remedy, "%s",
             has_rival ? "keep each library's stubs to itself with -fvisibility=hidden"
             : session_phase == PHASE_EXITING
                 ? REMEDY_AT_EXIT
                 : "keep the module's library open until its last launch");
    finding_close();
}

/* The file with the runtime that was asked to launch. A static cudart is seen as it calls the
 * driver. */
static const char *launcher_of(const struct call *call) {
    struct object object = call->route.runtime->object;
    if (call->hook->layer == LAYER_DRIVER)
        object_holding((uintptr_t)call->caller, &object);
    return object.path;
}

static void report_foreign(struct call *call, const char *kernel, const char *home) {
    struct draft *draft = finding_open(RULE_TWO_RUNTIMES, call, call->request.uses[0].address);
    if (!draft)
        return;
    text_add(&draft->message, "kernel %s was launched through %s, which does not know it", kernel,
             launcher_of(call));
    text_add(&draft->cause, "it is registered with another copy of the runtime, in %s", home);
    text_add(&draft->remedy, "launch it from the library that defines it, or link both to one "
                             "shared runtime (nvcc -cudart shared)");
    finding_close();
}

static void report_early(struct call *call, const struct place *stub) {
    struct draft *draft =
        finding_open(RULE_LAUNCH_UNREGISTERED, call, call->request.uses[0].address);
    if (!draft)
        return;
    text_add(&draft->message, "%s (%s) was launched, and no kernel is registered for it",
             stub->function, stub->library);
    if (session_phase == PHASE_STARTING) {
        text_add(&draft->cause,
                 "this global constructor runs before the one that registers the kernel");
        text_add(
            &draft->remedy,
            "link with `fatrt cc`, which registers every module first, or launch it from main");
    } else if (session_phase == PHASE_EXITING && call->hook->layer == LAYER_DRIVER) {
        text_add(&draft->cause, "an earlier exit handler has probably unregistered its module");
        text_add(&draft->remedy, REMEDY_AT_EXIT);
    } else {
        text_add(&draft->cause, "its module is not registered, or it is no kernel's stub");
        text_add(&draft->remedy, "if the launch is in a library's constructor, link that with "
                                 "`fatrt cc`; code built with -rdc needs a device link");
    }
    finding_close();
}

/* cudart takes a kernel's handle in place of a stub too, and that lies in no file. */
void rules_blame_stub(struct call *call) {
    static struct place place;
    struct handle stub = {KIND_STUB, call->request.uses[0].address};
    struct facts facts;
    struct object object;
    if (books_find(call->route.runtime, stub, &facts)) {
        if (facts.item.released)
            report_unregistered(call, &facts);
    } else if (books_find_stub(stub.address, &facts)) {
        report_foreign(call, facts.name, facts.item.runtime->object.path);
    } else if (object_holding(stub.address, &object)) {
        output_lock();
        place_of((const void *)(stub.address + 1), &place);
        if (call->hook->layer != LAYER_HIP && strcmp(object.path, launcher_of(call)) != 0 &&
            file_has_private_runtime(object.path))
            report_foreign(call, place.function, object.path);
        else
            report_early(call, &place);
        output_unlock();
    }
}

static void report_unmapped(const struct file *file, const struct deed *deed) {
    struct draft *draft = finding_open_at(RULE_UNMAPPED_WHILE_REGISTERED, deed, (uintptr_t)file);
    if (!draft)
        return;
    uint64_t count = file->living_binaries;
    text_add(&draft->message,
             "%s was closed with %" PRIu64
             " module%s still registered, so the runtime points into memory that is gone",
             name_of(file), count, plural(count));
    text_add(&draft->cause,
             "it registered its code, and nothing unregistered that when it was closed");
    text_add(&draft->remedy, "unregister in a destructor or an atexit handler of that library, or "
                             "open it with RTLD_NODELETE");
    finding_close();
}

void rules_after_dlclose(const void *caller) {
    for (const struct file *file = newest_file; file; file = file->older) {
        struct object now;
        struct deed deed = {0};
        if (!file->living_binaries ||
            (object_holding(file->start, &now) && strcmp(now.path, file->path) == 0))
            continue;
        stack_from(caller, deed.frames, DEED_FRAMES);
        report_unmapped(file, &deed);
        books_release_binaries(file, &deed);
    }
}
