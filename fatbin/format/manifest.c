/* Reads a manifest: the tables that `fatrt embed` stores beside the images. */
#include "fatbin/format/manifest.h"

bool manifest_open(struct span bytes, struct manifest *manifest, struct text *why) {
    *manifest = (struct manifest){0};
    if (bytes.size == 0)
        return true;
    struct cursor cursor = cursor_at(bytes, 0);
    uint32_t magic = cursor_u32(&cursor);
    uint32_t version = cursor_u32(&cursor);
    if (magic == MANIFEST_MAGIC && version > MANIFEST_VERSION)
        return refuse(why, "its tables have version %u, and this runtime reads up to %d", version,
                      MANIFEST_VERSION);
    uint32_t header_size = cursor_u32(&cursor);
    struct manifest read = {.kernel_count = cursor_u32(&cursor)};
    read.variable_count = cursor_u32(&cursor);
    uint64_t param_count = cursor_u32(&cursor);
    uint32_t strings_size = cursor_u32(&cursor);
    uint64_t demangled_count = header_size >= MANIFEST_HEADER_SIZE ? cursor_u32(&cursor) : 0;
    cursor.at = header_size;
    read.kernels = cursor_take(&cursor, (uint64_t)read.kernel_count * MANIFEST_ROW_SIZE);
    read.variables = cursor_take(&cursor, (uint64_t)read.variable_count * MANIFEST_ROW_SIZE);
    read.params = cursor_take(&cursor, param_count * 4);
    read.strings = cursor_take(&cursor, strings_size);
    read.demangled = cursor_take(&cursor, demangled_count * 4);
    if (magic != MANIFEST_MAGIC || header_size < MANIFEST_LEAST_HEADER_SIZE || cursor.overrun)
        return refuse(why, "its tables are damaged");
    *manifest = read;
    return true;
}

static const char *row_name(const struct manifest *manifest, struct span rows, size_t index) {
    if (index >= rows.size / MANIFEST_ROW_SIZE)
        return NULL;
    struct cursor row = cursor_at(rows, index * MANIFEST_ROW_SIZE);
    return span_string(manifest->strings, cursor_u32(&row));
}

const char *manifest_kernel_name(const struct manifest *manifest, size_t index) {
    return row_name(manifest, manifest->kernels, index);
}

const char *manifest_kernel_demangled(const struct manifest *manifest, size_t index) {
    const char *symbol = manifest_kernel_name(manifest, index);
    struct cursor row = cursor_at(manifest->demangled, index * 4);
    const char *demangled = span_string(manifest->strings, cursor_u32(&row));
    return symbol && demangled && !row.overrun ? demangled : symbol;
}

const char *manifest_variable_name(const struct manifest *manifest, size_t index) {
    return row_name(manifest, manifest->variables, index);
}

static bool row_params(const struct manifest *manifest, size_t index, struct span *sizes) {
    struct cursor row = cursor_at(manifest->kernels, index * MANIFEST_ROW_SIZE + 4);
    uint64_t first = cursor_u32(&row);
    uint64_t count = cursor_u32(&row);
    *sizes = span_slice(manifest->params, first * 4, count * 4);
    return count != MANIFEST_PARAMS_UNKNOWN && sizes->size == count * 4;
}

bool manifest_params(const struct manifest *manifest, const char *kernel, struct span *sizes) {
    for (size_t low = 0, high = manifest->kernel_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *name = manifest_kernel_name(manifest, middle);
        int order = name ? strcmp(kernel, name) : -1;
        if (order == 0)
            return row_params(manifest, middle, sizes);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}
