/* Writes a manifest: the tables that `fatrt embed` stores beside the images. */
#include "fatbin/format/manifest.h"
#include "fatbin/inspect/symbols/symbols.h"

void manifest_write(const struct symbols *symbols, struct blob *out) {
    struct blob rows = {0};
    struct blob params = {0};
    struct blob strings = {0};
    struct blob demangled = {0};
    for (size_t i = 0; i < symbols->kernels.count; i++) {
        const struct symbol *kernel = &symbols->kernels.items[i];
        size_t name = blob_append_string(&strings, kernel->name);
        blob_append_uint(&demangled,
                         kernel->demangled ? blob_append_string(&strings, kernel->demangled) : name,
                         4);
        blob_append_uint(&rows, name, 4);
        blob_append_uint(&rows, params.size / 4, 4);
        blob_append_uint(
            &rows, kernel->params_known ? kernel->params.size / 4 : MANIFEST_PARAMS_UNKNOWN, 4);
        if (kernel->params_known)
            blob_append(&params, blob_span(&kernel->params));
    }
    for (size_t i = 0; i < symbols->variables.count; i++) {
        const struct symbol *variable = &symbols->variables.items[i];
        blob_append_uint(&rows, blob_append_string(&strings, variable->name), 4);
        blob_append_uint(&rows, variable->size, 8);
    }
    const uint64_t header[] = {
        MANIFEST_MAGIC,           MANIFEST_VERSION, MANIFEST_HEADER_SIZE, symbols->kernels.count,
        symbols->variables.count, params.size / 4,  strings.size,         demangled.size / 4};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        blob_append_uint(out, header[i], 4);
    struct blob *parts[] = {&rows, &params, &strings, &demangled};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        blob_append(out, blob_span(parts[i]));
        out->failed |= parts[i]->failed;
        blob_free(parts[i]);
    }
}
