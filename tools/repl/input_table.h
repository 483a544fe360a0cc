/* What input.c keeps of each input, for input_use.c and relink.c. */
#ifndef TOOLS_REPL_INPUT_TABLE_H
#define TOOLS_REPL_INPUT_TABLE_H

#include "tools/repl/input.h"
#include "tools/repl/link/linker.h"

#include <pthread.h>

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
    unsigned number;
    struct input *relinked; /* a list, with an entry each time that a kernel was linked again */
    struct blob attributes; /* of its kernels */
};

static inline struct symbol *input_symbol(const struct input *input, size_t index) {
    return blob_item(&input->symbols, index, sizeof(struct symbol));
}

/* Only threads that run an input's code take it, and they must wait for each other's registration.
 * It is recursive, since we run clang's registration code, which calls back. */
extern pthread_mutex_t input_lock;

/* By address, or else a variable by name. Each input that uses a template's kernel registers the
 * first one's stub again, with an image that lacks it. */
const struct symbol *input_find_symbol(const void *address, struct span name, struct input **owner);

/* Links and registers the kernel alone, and adds that to the input's list. Null if memory ran out.
 */
struct input *input_link_again(struct input *input, const struct symbol *kernel);

cuda_error input_device_address(const struct symbol *variable, void **address);

#endif
