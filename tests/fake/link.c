/* The fake driver's linker. It takes only PTX, and joins its text. It fails on an undefined symbol
 * with the words of NVIDIA's linker. */
#include "tests/fake/fake.h"

#include "backend/cuda/cuda_link.h"
#include "fatbin/format/nvidia/ptx.h"

#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
CUDA_LINK_CALLS(DECLARE_FUNCTION)
#pragma GCC visibility pop

enum {
    MAX_INPUTS = 8
};

struct cuda_link {
    struct link_input inputs[MAX_INPUTS];
    size_t count;
    struct blob text;
    char *log;
    size_t log_size;
};

int cuLinkCreate_v2(unsigned count, int *keys, void **values, struct cuda_link **link) {
    ENTER(NEEDS_CONTEXT);
    if (!(*link = calloc(1, sizeof **link)))
        fake_crash("out of memory");
    for (unsigned i = 0; i < count; i++) {
        if (keys[i] == CUDA_JIT_ERRORS)
            (*link)->log = values[i];
        if (keys[i] == CUDA_JIT_ERRORS_SIZE)
            (*link)->log_size = (size_t)values[i];
    }
    return 0;
}

int cuLinkAddData_v2(struct cuda_link *link, int type, const void *data, size_t size,
                     const char *name, unsigned count, int *keys, void **values) {
    ENTER(NEEDS_CONTEXT);
    const char *text = data;
    struct image image;
    struct text why;
    text_clear(&why);
    if (count || keys || values || link->count == MAX_INPUTS || type != CUDA_LINK_INPUT_PTX ||
        text[size - 1] || !ptx_describe((struct span){data, size}, &image, &why))
        fake_crash("the linker was given an input that it cannot use");
    struct link_input *input = &link->inputs[link->count++];
    input->name = name;
    link_symbols_read(&image, &input->symbols);
    blob_append(&link->text,
                span_of_string(link->text.size ? strstr(text, ".address_size") : text));
    return 0;
}

static bool is_defined(const struct cuda_link *link, const char *name) {
    bool found = false;
    for (size_t i = 0; i < link->count; i++)
        found = found || link_symbols_definition(&link->inputs[i].symbols, name);
    return found;
}

int cuLinkComplete(struct cuda_link *link, void **cubin, size_t *size) {
    ENTER(NEEDS_CONTEXT);
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; i < link->count; i++)
        for (size_t k = 0; (symbol = link_symbol_at(&link->inputs[i].symbols, k)); k++)
            if (!is_defined(link, symbol->name)) {
                snprintf(link->log, link->log_size, "error   : Undefined reference to '%s' in '%s'",
                         symbol->name, link->inputs[i].name);
                return 999;
            }
    *cubin = link->text.data;
    *size = link->text.size;
    return 0;
}

int cuLinkDestroy(struct cuda_link *link) {
    for (size_t i = 0; i < link->count; i++)
        link_symbols_free(&link->inputs[i].symbols);
    blob_free(&link->text);
    free(link);
    return 0;
}
