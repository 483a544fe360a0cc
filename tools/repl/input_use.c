/* Checks each use of an input's kernel or variable, and registers the input at the first. */
#include "tools/repl/input_table.h"
#include "tools/repl/prompt_message.h"
#include "tools/repl/relink.h"

static cuda_error check_link(struct input *input, const char *name) {
    if (input->link.trouble && (input->link.is_refused || !input->has_warned))
        report_symbol(name, input->link.trouble);
    input->has_warned = true;
    return input->link.is_refused ? CUDA_INVALID_PTX : CUDA_SUCCESS;
}

static cuda_error check_kernel_link(struct input *input, const struct symbol **kernel) {
    struct input *linked = NULL;
    cuda_error error = relink_kernel(input, *kernel, &linked);
    if (error || linked == input)
        return error;
    error = check_link(linked, (*kernel)->name);
    *kernel = input_symbol(linked, 0);
    return error;
}

static cuda_error check_symbol(const struct jit_object *object, const void *address, bool is_kernel,
                               const struct symbol **found) {
    cuda_error unknown = is_kernel ? CUDA_INVALID_HANDLE : CUDA_INVALID_SYMBOL;
    struct input *input = NULL;
    if (!object->input && object->module_ctor)
        object->module_ctor();
    const struct symbol *symbol = input_find_symbol(address, (struct span){0}, &input);
    if (!symbol)
        return unknown;
    *found = symbol->same_as ? symbol->same_as : symbol;
    if (symbol->same_as)
        return CUDA_SUCCESS;
    if (!symbol->device_name) {
        report_symbol(
            symbol->name,
            "clang has left it out of the device code.\nIf it is static or in an unnamed "
            "namespace, use it in the input that defines it, or make it global. If a failed input "
            "has launched this instance of a template, rename the template.");
        return unknown;
    }
    cuda_error error = check_link(input, symbol->name);
    return error || !is_kernel ? error : check_kernel_link(input, found);
}

static cuda_error check_address(const void **address, bool is_kernel) {
    const struct jit_object *object = input_object(*address);
    const struct symbol *symbol = NULL;
    if (!object)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&input_lock);
    cuda_error error = check_symbol(object, *address, is_kernel, &symbol);
    if (!error)
        *address = symbol->address;
    pthread_mutex_unlock(&input_lock);
    return error;
}

cuda_error input_check_kernel(const void **stub) {
    return check_address(stub, true);
}

cuda_error input_check_variable(const void **shadow) {
    return check_address(shadow, false);
}

bool input_name_kernel(const void *stub, struct text *text) {
    struct input *owner = NULL;
    pthread_mutex_lock(&input_lock);
    const struct symbol *symbol = input_find_symbol(stub, (struct span){0}, &owner);
    if (symbol)
        text_add_symbol(text, span_of_string(symbol->name));
    pthread_mutex_unlock(&input_lock);
    return symbol;
}

void *input_managed_address(void *shadow) {
    static const void *last_reported;
    const struct jit_object *object = input_object(shadow);
    const struct symbol *symbol = NULL;
    void *address = NULL;
    pthread_mutex_lock(&input_lock);
    if (!object || check_symbol(object, shadow, false, &symbol) ||
        input_device_address(symbol, &address))
        address = shadow;
    if (address == shadow && last_reported != shadow)
        report_symbol(
            symbol ? symbol->name : "__managed__",
            "the GPU has not given it managed memory, so the host uses a copy of its own, "
            "which starts as zeros.");
    last_reported = address == shadow ? shadow : last_reported;
    pthread_mutex_unlock(&input_lock);
    return address;
}
