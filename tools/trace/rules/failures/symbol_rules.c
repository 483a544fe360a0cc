/* The rule about a function that only the preload defines. Untraced, the loader would have failed
 * on it, and that error may be the one under study. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/preload/imports.h"
#include "tools/preload/resolver.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/state/session.h"

#include <unistd.h>

static bool note_if_of_api(const struct loaded_object *object, void *state) {
    const enum api *api = state;
    if (is_library_of(*api, object))
        runtime_behind(*api, object);
    return false;
}

/* The library's constructors may not have run, so it is not asked for its version. */
static void report(const char *name, const char *importer, const struct call_site *site,
                   const char *outcome) {
    enum api api = subscriptions[subscription_index(name)].function.api;
    if (!session_started)
        session_start();
    objects_any(note_if_of_api, &api);
    const struct runtime *runtime = runtime_newest(api);
    struct finding_builder *builder =
        finding_open_at(RULE_UNDEFINED_SYMBOL, site, span_hash(span_of_string(importer), 0));
    if (!builder)
        return;
    text_add(&builder->message, "%s: undefined symbol: %s. %s", importer, name, outcome);
    if (runtime && !runtime->closed && !runtime->is_static) {
        text_add(&builder->cause,
                 "the runtime that is loaded lacks it, or was opened without RTLD_GLOBAL: %s, "
                 "found through ",
                 runtime->object.path);
        describe_load_reason(runtime->object.path, &builder->cause);
    } else {
        text_add(&builder->cause, "no library that has it is loaded");
    }
    text_add(&builder->remedy, "link the file to the library of the toolkit that compiled it, or "
                               "compile it with the toolkit of the library that is loaded");
    finding_close();
}

void rules_undefined_import(const char *name, const struct loaded_object *importer,
                            bool at_start_up) {
    report(name, importer->path, NULL,
           at_start_up ? "The program cannot start" : "Untraced, dlopen fails with that error");
    if (at_start_up)
        _exit(LOADER_FAILURE);
}

void rules_undefined_call(const struct traced_call *call) {
    struct loaded_object importer;
    struct call_site site = {call->callee, {call->caller}, NULL};
    object_holding((uintptr_t)call->caller, &importer);
    report(call->callee->name, importer.path, &site,
           "The call ends the process, as it does untraced");
    _exit(LOADER_FAILURE);
}
