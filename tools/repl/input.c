/* The GPU code of each input: registered before its first use, and unregistered with its code. */
#include "tools/repl/input.h"

#include "fatbin/format/nvidia/container.h"
#include "tools/preload/next_symbol.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/repl/linker.h"
#include "tools/repl/prompt_message.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct input {
    enum {
        COLLECTING,
        REGISTERED,
        RETIRED
    } state;
    struct fatbin_wrapper *original, linked;
    fatrt_vendor_handle handle; /* null if the input has no symbol of its own */
    struct blob symbols, image;
    struct link link;
    bool has_warned;
};

/* Only threads that run an input's code take it, and they must wait for each other's registration.
 * It is recursive, since we run clang's registration code, which calls back. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct input retired = {.state = RETIRED};

static struct symbol *symbol_at(const struct input *input, size_t index) {
    return blob_item(&input->symbols, index, sizeof(struct symbol));
}

/* By address, or else a variable by name. Each input that uses a template's kernel registers the
 * first one's stub again, with an image that lacks it. */
static const struct symbol *find_symbol(const void *address, struct span name,
                                        struct input **owner) {
    for (const struct jit_object *object = jit_newest(); object; object = object->older) {
        const struct symbol *symbol = NULL;
        *owner = object->input;
        for (size_t i = 0;
             *owner && (*owner)->state == REGISTERED && (symbol = symbol_at(*owner, i)); i++)
            if (address ? symbol->address == address
                        : !symbol->is_kernel && symbol->device_name &&
                              span_is(name, symbol->device_name))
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
    pthread_mutex_lock(&lock);
    linker_add_source(ptx, caller);
    pthread_mutex_unlock(&lock);
}

void input_begin(struct jit_object *object, struct fatbin_wrapper *wrapper) {
    pthread_mutex_lock(&lock);
    if (!object->input && (object->input = calloc(1, sizeof *object->input)))
        object->input->original = wrapper;
    pthread_mutex_unlock(&lock);
}

void input_add(const struct jit_object *object, struct symbol symbol) {
    struct input *owner = NULL;
    pthread_mutex_lock(&lock);
    if (object->input && object->input->state == COLLECTING &&
        !find_symbol(symbol.address, (struct span){0}, &owner))
        blob_append(&object->input->symbols,
                    (struct span){(const uint8_t *)&symbol, sizeof symbol});
    pthread_mutex_unlock(&lock);
}

static bool locate_variable(struct span name, struct link_binding *binding) {
    struct input *owner = NULL;
    const struct symbol *symbol = find_symbol(NULL, name, &owner);
    if (!symbol || !binding)
        return symbol;
    binding->shadow = symbol->address;
    binding->error = (int)CUDART(cudaGetSymbolAddress)(&binding->address, symbol->address);
    return true;
}

/* Gives each symbol its name in the image, and returns the wrapper that cudart is to get. */
static struct fatbin_wrapper *link_input(struct input *input) {
    struct cursor header = cursor_at((struct span){input->original->image, 16}, 6);
    uint64_t size = cursor_u16(&header);
    struct span ptx = ptx_of((struct span){input->original->image, size + cursor_u64(&header)});
    struct symbol *symbol = NULL;
    struct blob text = {0};
    struct text why;
    text_clear(&why);
    link_begin(&input->link, ptx, locate_variable);
    for (size_t i = 0; (symbol = symbol_at(input, i)); i++)
        symbol->device_name = ptx.size ? link_want(&input->link, symbol->name, symbol->is_kernel)
                                       : strdup(symbol->name);
    bool changed = link_finish(&input->link, &text) &&
                   container_add_file(&input->image, blob_span(&text), &why);
    if (why.length)
        link_refuse(&input->link, "the code that was linked for it is not usable: %s.", why.chars);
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

static void register_input(struct input *input, unsigned number) {
    static bool has_exit_handler;
    char name[32];
    const struct symbol *symbol = NULL;
    struct fatbin_wrapper *wrapper = link_input(input);
    snprintf(name, sizeof name, "incr_module_%u", number);
    input->handle = CUDART(__cudaRegisterFatBinary)(wrapper);
    fatrt_compiled_register(&(fatrt_compiled){sizeof(fatrt_compiled), name, input->handle, wrapper,
                                              CUDART(__cudaUnregisterFatBinary)});
    for (size_t i = 0; (symbol = symbol_at(input, i)); i++) {
        char *known_as = symbol->device_name;
        if (known_as && symbol->is_kernel) {
            fatrt_compiled_add_kernel(input->handle, known_as);
            CUDART(__cudaRegisterFunction)(input->handle, symbol->address, known_as, known_as, -1,
                                           NULL, NULL, NULL, NULL, NULL);
        } else if (known_as) {
            fatrt_compiled_add_variable(input->handle, known_as);
            CUDART(__cudaRegisterVar)(input->handle, symbol->address, known_as, known_as, 0,
                                      symbol->size, symbol->is_constant, 0);
        }
    }
    if (CUDART(__cudaRegisterFatBinaryEnd))
        CUDART(__cudaRegisterFatBinaryEnd)(input->handle);
    if (has_exit_handler)
        return;
    /* The handler calls cudart, so the interpreter must not close that first. */
    keep_loaded((const void *)own_route(INDEX___cudaUnregisterFatBinary).runtime->object.start);
    has_exit_handler = atexit(retire_all) == 0;
}

void input_end(const struct jit_object *object) {
    pthread_mutex_lock(&lock);
    struct input *input = object->input;
    if (input && input->state == COLLECTING) {
        if (input->symbols.size && CUDART(__cudaRegisterFatBinary))
            register_input(input, object->number);
        input->state = REGISTERED;
    }
    pthread_mutex_unlock(&lock);
}

void input_retire(struct jit_object *object) {
    pthread_mutex_lock(&lock);
    struct input *input = object->input;
    object->input = &retired;
    pthread_mutex_unlock(&lock);
    if (!input || input == &retired)
        return;
    if (input->handle && fatrt_compiled_unregister(input->handle, 0) != FATRT_OK)
        CUDART(__cudaUnregisterFatBinary)(input->handle);
    const struct symbol *symbol = NULL;
    for (size_t i = 0; (symbol = symbol_at(input, i)); i++)
        free(symbol->device_name);
    blob_free(&input->symbols);
    blob_free(&input->image);
    link_free(&input->link);
    free(input);
}

/* The addresses that are written into the code hold on one device only. */
static cuda_error check_bindings(const struct input *input, const struct symbol *symbol) {
    const struct link_binding *binding = NULL;
    for (size_t i = 0; (binding = blob_item(&input->link.bindings, i, sizeof *binding)); i++) {
        void *address = NULL;
        cuda_error error = CUDART(cudaGetSymbolAddress)(&address, binding->shadow);
        if (error)
            return error;
        if (binding->error || address != binding->address) {
            report_symbol(symbol->name,
                          "it uses a variable of an earlier input, which is not where it was: the "
                          "device was changed or reset.\nDefine the kernel again.");
            return CUDA_INVALID_PTX;
        }
    }
    return CUDA_SUCCESS;
}

static cuda_error check_symbol(const struct jit_object *object, const void *address,
                               bool is_kernel) {
    cuda_error unknown = is_kernel ? CUDA_INVALID_HANDLE : CUDA_INVALID_SYMBOL;
    struct input *input = NULL;
    if (!object->input && object->module_ctor)
        object->module_ctor();
    const struct symbol *symbol = find_symbol(address, (struct span){0}, &input);
    if (!symbol)
        return unknown;
    if (!symbol->device_name) {
        report_symbol(symbol->name,
                      "clang has left it out of the device code.\nIf it is static or in an unnamed "
                      "namespace, use it in the input that defines it, or make it global.");
        return unknown;
    }
    if (input->link.trouble && (input->link.is_refused || !input->has_warned))
        report_symbol(symbol->name, input->link.trouble);
    input->has_warned = true;
    return input->link.is_refused ? CUDA_INVALID_PTX
           : is_kernel            ? check_bindings(input, symbol)
                                  : CUDA_SUCCESS;
}

cuda_error input_check_symbol(const void *address, bool is_kernel) {
    const struct jit_object *object = input_object(address);
    if (!object)
        return CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    cuda_error error = check_symbol(object, address, is_kernel);
    pthread_mutex_unlock(&lock);
    return error;
}
