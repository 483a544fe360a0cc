/* Looks up a module's variables, and presents each as a buffer that the module owns. */
#include "lifecycle/shutdown/process.h"
#include "registration/module.h"

#include <stdlib.h>

struct variable {
    struct symbol_key key;
    struct resource buffer;
    char name[];
};

static fatrt_status add_variable(struct call *call, struct module *module,
                                 struct native_module *native, const char *name,
                                 const struct variable **added) {
    struct resource buffer = {
        .kind = RESOURCE_BUFFER, .generation = call->generation, .variable_of = module->handle};
    vendor_code code = call->ops->module_variable(native, name, &buffer.address, &buffer.size);
    if (code == VENDOR_NOT_FOUND) {
        module_report_missing(call, module, false, name);
        return FATRT_ERROR_NOT_FOUND;
    }
    TRY(call_result(call, code, "find the variable"));
    size_t size = strlen(name) + 1;
    struct variable *variable = malloc(sizeof *variable + size);
    if (!variable)
        return fail_no_memory(module->name);
    variable->key = (struct symbol_key){memcpy(variable->name, name, size), call->generation, 0};
    memcpy(&variable->buffer, &buffer, sizeof buffer);
    state_lock();
    *added = (struct variable *)symbol_publish(&module->variables, &variable->key, HANDLE_BUFFER,
                                               &variable->buffer);
    state_unlock();
    if (*added != variable)
        free(variable);
    return *added ? FATRT_OK : fail_no_memory(module->name);
}

fatrt_status fatrt_module_variable(fatrt_module module, fatrt_context context, const char *name,
                                   fatrt_buffer *variable) {
    OUTPUT(variable);
    REQUIRE(name);
    CALL_BEGIN(call);
    struct module *owner = NULL;
    struct native_module *native = NULL;
    TRY(module_enter(&call, module, context, &owner, &native));
    state_lock();
    const struct variable *found = (struct variable *)symbol_lookup(
        &owner->variables, &(struct symbol_key){name, call.generation, 0});
    state_unlock();
    if (!found)
        TRY(add_variable(&call, owner, native, name, &found));
    variable->id = found->key.id;
    return FATRT_OK;
}
