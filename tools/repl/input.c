/* The GPU code of each input: registered before its first use, and unregistered with its code. */
#include "tools/repl/input_table.h"

#include "fatbin/format/nvidia/container.h"
#include "tools/preload/next_symbol.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/repl/prompt_message.h"

#include <stdio.h>
#include <stdlib.h>

pthread_mutex_t input_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool has_seen_managed;
static struct input retired = {.state = RETIRED};

const struct symbol *input_find_symbol(const void *address, struct span name,
                                       struct input **owner) {
    for (const struct jit_object *object = jit_newest(); object; object = object->older) {
        const struct symbol *symbol = NULL;
        *owner = object->input;
        for (size_t i = 0;
             *owner && (*owner)->state == REGISTERED && (symbol = input_symbol(*owner, i)); i++)
            if (address ? symbol->address == address
                        : !symbol->is_kernel && symbol->device_name &&
                              (span_is(name, symbol->device_name) || span_is(name, symbol->name)))
                return symbol;
    }
    return NULL;
}

struct jit_object *input_object(const void *address) {
    jit_attach(NULL);
    return jit_find(address, 1);
}

/* The PTX of an image as clang's interpreter writes them; else empty. */
static struct span ptx_of(struct span bytes) {
    struct container_reader reader = container_read(bytes);
    struct image image;
    struct text why;
    text_clear(&why);
    bool plain = format_of(bytes) == FORMAT_FATBIN && container_next(&reader, &image, &why) &&
                 image.kind == IMAGE_PTX && image.compression == COMPRESSION_NONE;
    return plain ? span_cut(&image.payload, '\0') : (struct span){0};
}

void input_see_image(struct span bytes, const void *caller) {
    struct span ptx = ptx_of(bytes);
    if (ptx.size == 0)
        return;
    jit_attach(caller);
    pthread_mutex_lock(&input_lock);
    linker_add_source(ptx, caller);
    pthread_mutex_unlock(&input_lock);
}

void input_begin(struct jit_object *object, struct fatbin_wrapper *wrapper) {
    pthread_mutex_lock(&input_lock);
    if (!object->input && (object->input = calloc(1, sizeof *object->input)))
        object->input->original = wrapper;
    pthread_mutex_unlock(&input_lock);
}

void input_add(const struct jit_object *object, struct symbol symbol) {
    struct input *owner = NULL;
    pthread_mutex_lock(&input_lock);
    if (object->input && object->input->state == COLLECTING &&
        !input_find_symbol(symbol.address, (struct span){0}, &owner))
        blob_append(&object->input->symbols, SPAN_OF(&symbol));
    pthread_mutex_unlock(&input_lock);
}

cuda_error input_device_address(const struct symbol *variable, void **address) {
    if (!variable->is_managed)
        return CUDART(cudaGetSymbolAddress)(address, variable->address);
    *address = CUDART(__cudaInitModule)(variable->module) ? variable->managed : NULL;
    return *address ? CUDA_SUCCESS : CUDA_INVALID_SYMBOL;
}

static bool locate_variable(struct span name, struct link_binding *binding) {
    struct input *owner = NULL;
    const struct symbol *symbol = input_find_symbol(NULL, name, &owner);
    if (!symbol || !binding)
        return symbol;
    binding->variable = symbol;
    binding->error = (int)input_device_address(symbol, &binding->address);
    return true;
}

static void want_symbol(struct input *input, struct symbol *symbol, bool has_ptx) {
    struct input *owner = NULL;
    if (has_ptx && !symbol->is_kernel)
        symbol->same_as = input_find_symbol(NULL, span_of_string(symbol->name), &owner);
    if (!symbol->same_as)
        symbol->device_name = has_ptx ? link_want(&input->link, symbol->name, symbol->is_kernel)
                                      : strdup(symbol->name);
}

/* Later inputs get a variable's address from cudart, so one that the host has not named is
 * registered too. Its name serves as its shadow. */
static void add_linked_variable(struct input *input, const struct link_variable *variable) {
    struct symbol *symbol = NULL;
    for (size_t i = 0; (symbol = input_symbol(input, i)); i++)
        if (symbol->device_name && strcmp(symbol->device_name, variable->linked_name) == 0)
            break;
    if (!symbol && (symbol = blob_add_item(&input->symbols, sizeof *symbol)))
        *symbol = (struct symbol){.address = variable->name,
                                  .name = variable->name,
                                  .is_constant = variable->is_constant,
                                  .size = variable->size,
                                  .device_name = strdup(variable->linked_name)};
    has_seen_managed |= variable->is_managed;
    if (symbol)
        symbol->is_managed = variable->is_managed;
    else
        link_refuse(&input->link, "out of memory.");
}

/* Gives each symbol its name in the image, and returns the wrapper that cudart is to get. */
static struct fatbin_wrapper *link_input(struct input *input, struct span ptx) {
    struct symbol *symbol = NULL;
    struct blob text = {0};
    struct text why;
    text_clear(&why);
    link_begin(&input->link, ptx, locate_variable);
    for (size_t i = 0; (symbol = input_symbol(input, i)); i++)
        want_symbol(input, symbol, ptx.size);
    bool changed = link_finish(&input->link, &text) &&
                   container_add_file(&input->image, blob_span(&text), &why);
    if (why.length)
        link_refuse(&input->link, "the code that was linked for it is not usable: %s.", why.chars);
    const struct link_variable *variable = NULL;
    for (size_t i = 0; !input->link.is_refused &&
                       (variable = blob_item(&input->link.variables, i, sizeof *variable));
         i++)
        add_linked_variable(input, variable);
    blob_free(&text);
    input->linked = *input->original;
    input->linked.image = input->image.data;
    return changed ? &input->linked : input->original;
}

/* exit() runs none of the JIT's handlers, and frees none of its code. */
static void retire_all(void) {
    for (struct jit_object *object = jit_newest(); object; object = object->older)
        input_retire(object);
}

static void register_symbol(fatrt_vendor_handle module, struct symbol *symbol) {
    char *name = symbol->device_name;
    symbol->module = module;
    if (!symbol->address) /* a kernel that was linked again, whose name serves as its stub */
        symbol->address = name;
    if (symbol->is_kernel) {
        fatrt_compiled_add_kernel(module, name);
        CUDART(__cudaRegisterFunction)(module, symbol->address, name, name, -1, NULL, NULL, NULL,
                                       NULL, NULL);
        return;
    }
    fatrt_compiled_add_variable(module, name);
    if (symbol->is_managed)
        CUDART(__cudaRegisterManagedVar)(module, &symbol->managed, name, name, 0, symbol->size, 0,
                                         0);
    else
        CUDART(__cudaRegisterVar)(module, symbol->address, name, name, 0, symbol->size,
                                  symbol->is_constant, 0);
}

static void register_input(struct input *input, struct span ptx) {
    static bool has_exit_handler;
    char name[32];
    struct symbol *symbol = NULL;
    struct fatbin_wrapper *wrapper = link_input(input, ptx);
    snprintf(name, sizeof name, "incr_module_%u", input->number);
    input->handle = CUDART(__cudaRegisterFatBinary)(wrapper);
    fatrt_compiled_register(&(fatrt_compiled){sizeof(fatrt_compiled), name, input->handle, wrapper,
                                              CUDART(__cudaUnregisterFatBinary)});
    for (size_t i = 0; (symbol = input_symbol(input, i)); i++)
        if (symbol->device_name)
            register_symbol(input->handle, symbol);
    if (CUDART(__cudaRegisterFatBinaryEnd))
        CUDART(__cudaRegisterFatBinaryEnd)(input->handle);
    if (has_exit_handler)
        return;
    /* The handler calls cudart, so the interpreter must not close that first. */
    keep_loaded((const void *)own_route(INDEX___cudaUnregisterFatBinary).runtime->object.start);
    has_exit_handler = atexit(retire_all) == 0;
}

static struct span original_ptx(const struct input *input) {
    struct cursor header = cursor_at((struct span){input->original->image, 16}, 6);
    uint64_t size = cursor_u16(&header);
    return ptx_of((struct span){input->original->image, size + cursor_u64(&header)});
}

void input_end(const struct jit_object *object) {
    pthread_mutex_lock(&input_lock);
    struct input *input = object->input;
    if (input && input->state == COLLECTING) {
        input->number = object->number;
        if (input->symbols.size && CUDART(__cudaRegisterFatBinary))
            register_input(input, original_ptx(input));
        input->state = REGISTERED;
    }
    pthread_mutex_unlock(&input_lock);
}

struct input *input_link_again(struct input *input, const struct symbol *kernel) {
    struct input *again = calloc(1, sizeof *again);
    struct symbol *symbol = again ? blob_add_item(&again->symbols, sizeof *symbol) : NULL;
    if (!symbol) {
        free(again);
        return NULL;
    }
    *symbol = (struct symbol){.name = kernel->name, .is_kernel = true};
    again->original = input->original;
    again->number = input->number;
    again->relinked = input->relinked;
    input->relinked = again;
    register_input(again, link_header(&input->link));
    return again;
}

static void free_input(struct input *input) {
    if (input->handle && fatrt_compiled_unregister(input->handle, 0) != FATRT_OK)
        CUDART(__cudaUnregisterFatBinary)(input->handle);
    pthread_mutex_lock(&input_lock);
    link_free(&input->link);
    pthread_mutex_unlock(&input_lock);
    const struct symbol *symbol = NULL;
    for (size_t i = 0; (symbol = input_symbol(input, i)); i++)
        free(symbol->device_name);
    blob_free(&input->symbols);
    blob_free(&input->image);
    blob_free(&input->attributes);
    free(input);
}

void input_retire(struct jit_object *object) {
    pthread_mutex_lock(&input_lock);
    struct input *input = object->input;
    object->input = &retired;
    pthread_mutex_unlock(&input_lock);
    while (input && input != &retired) {
        struct input *next = input->relinked;
        free_input(input);
        input = next;
    }
}

bool input_has_managed(struct span name) {
    struct input *owner = NULL;
    pthread_mutex_lock(&input_lock);
    const struct symbol *symbol = has_seen_managed ? input_find_symbol(NULL, name, &owner) : NULL;
    bool is_managed = symbol && symbol->is_managed;
    pthread_mutex_unlock(&input_lock);
    return is_managed;
}
