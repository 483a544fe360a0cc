/* The GPU code of each input: registered before its first use, and unregistered with its code. */
#ifndef TOOLS_REPL_INPUT_H
#define TOOLS_REPL_INPUT_H

#include "tools/repl/cudart.h"
#include "tools/repl/jit.h"
#include "util/span.h"

struct symbol {
    void *address; /* of the stub or the shadow */
    const char *name;
    bool is_kernel;
    int is_constant;
    size_t size;
    char *device_name; /* null if the image lacks it */
};

/* The JIT's object that holds the address, or null. */
struct jit_object *input_object(const void *address);

/* Notes an image that clang has compiled, for later inputs to link with. `caller` is clang's code.
 */
void input_see_image(struct span bytes, const void *caller);

/* The steps of clang's registration code. They do nothing the second time. */
void input_begin(struct jit_object *object, struct fatbin_wrapper *wrapper);
void input_add(const struct jit_object *object, struct symbol symbol);
void input_end(const struct jit_object *object);

/* Whether cudart may be given this address, after registering its input if need be. */
cuda_error input_check_symbol(const void *address, bool is_kernel);

void input_retire(struct jit_object *object);

#endif
