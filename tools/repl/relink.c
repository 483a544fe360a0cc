/* Links a kernel again when what was written into its code no longer holds. */
#include "tools/repl/relink.h"

struct attribute {
    const struct symbol *kernel;
    int which, value;
};

static struct attribute *attribute_at(const struct input *input, size_t index) {
    return blob_item(&input->attributes, index, sizeof(struct attribute));
}

void relink_keep_attribute(const void *stub, int attribute, int value) {
    struct input *input = NULL;
    pthread_mutex_lock(&input_lock);
    const struct symbol *kernel = input_find_symbol(stub, (struct span){0}, &input);
    struct attribute *kept = NULL;
    for (size_t i = 0; kernel && (kept = attribute_at(input, i)); i++)
        if (kept->kernel == kernel && kept->which == attribute)
            break;
    if (kernel && (kept || (kept = blob_add_item(&input->attributes, sizeof *kept))))
        *kept = (struct attribute){kernel, attribute, value};
    pthread_mutex_unlock(&input_lock);
}

/* A variable has another address on each device, and may have one after a reset. The functions come
 * first, since one that was undone may have taken a variable with it. */
static bool holds(const struct link *link, cuda_error *error) {
    const struct link_binding *binding = NULL;
    if (link_has_old_functions(link))
        return false;
    for (size_t i = 0; (binding = blob_item(&link->bindings, i, sizeof *binding)); i++) {
        void *address = NULL;
        *error = input_device_address(binding->variable, &address);
        if (*error || binding->error || address != binding->address)
            return false;
    }
    return true;
}

static cuda_error set_attributes(const struct input *input, const struct symbol *kernel,
                                 const void *stub) {
    const struct attribute *kept = NULL;
    cuda_error error = input->attributes.failed ? CUDA_NO_MEMORY : CUDA_SUCCESS;
    for (size_t i = 0; !error && (kept = attribute_at(input, i)); i++)
        if (kept->kernel == kernel)
            error = CUDART(cudaFuncSetAttribute)(stub, kept->which, kept->value);
    return error;
}

cuda_error relink_kernel(struct input *input, const struct symbol *kernel, struct input **linked) {
    cuda_error error = CUDA_SUCCESS;
    *linked = input;
    if (holds(&input->link, &error))
        return CUDA_SUCCESS;
    for (*linked = input->relinked; *linked && !error; *linked = (*linked)->relinked)
        if (input_symbol(*linked, 0)->name == kernel->name && holds(&(*linked)->link, &error))
            return CUDA_SUCCESS;
    if (error)
        return error;
    /* What it lacked could now come from a later input, which may be undone before it. */
    if (input->link.trouble)
        return CUDA_INVALID_PTX;
    if (!(*linked = input_link_again(input, kernel)))
        return CUDA_NO_MEMORY;
    if ((*linked)->link.is_refused)
        return CUDA_SUCCESS;
    if (!holds(&(*linked)->link, &error))
        return error ? error : CUDA_INVALID_PTX;
    return set_attributes(input, kernel, input_symbol(*linked, 0)->address);
}
