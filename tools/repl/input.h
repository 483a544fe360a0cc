/* The GPU code of each input: registered before its first use, and unregistered with its code. */
#ifndef TOOLS_REPL_INPUT_H
#define TOOLS_REPL_INPUT_H

#include "tools/repl/cudart.h"
#include "tools/repl/jit.h"
#include "util/span.h"
#include "util/text.h"

struct symbol {
    void *address; /* of the stub or the shadow */
    const char *name;
    bool is_kernel;
    int is_constant;
    size_t size;
    char *device_name; /* null if the image lacks it */
    /* A static variable that an earlier input has defined for its kernels, and that has no shadow
     * there. */
    const struct symbol *same_as;
    fatrt_vendor_handle module;
    bool is_managed;
    void *managed; /* its address, which cudart sets */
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

/* Whether cudart may be given this address, after registering its input if need be. They may put
 * another address in its place, under which cudart knows the same kernel or variable. */
cuda_error input_check_kernel(const void **stub);
cuda_error input_check_variable(const void **shadow);

/* Adds the name of a kernel that has been checked. False if it is not of the JIT's code. */
bool input_name_kernel(const void *stub, struct text *text);

/* Whether a registered input has a managed variable of that name. */
bool input_has_managed(struct span name);
/* What the JIT's code calls to reach a managed variable. It returns the shadow, with a message, if
 * cudart has no memory for the variable. */
void *input_managed_address(void *shadow);

void input_retire(struct jit_object *object);

#endif
