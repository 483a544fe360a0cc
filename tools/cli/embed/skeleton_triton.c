/* Reads the metadata that Triton writes beside an image, as NAME.json. Nobody named that file as an
 * input, so a problem with it is only a warning. */
#include "tools/cli/embed/skeleton_triton.h"

#include "fatbin/inspect/search/layout/json.h"
#include "tools/cli/common/command.h"
#include "util/order.h"

#include <stdio.h>
#include <sys/stat.h>

enum {
    MAX_FILE_SIZE = 1 << 20,
    MAX_THREADS = 1024
};

static bool read_number(struct span object, const char *key, uint32_t *number) {
    struct span text = json_get(object, key);
    uint64_t value = 0;
    bool is_valid = span_take_number(&text, &value) && text.size == 0 && value <= INT32_MAX;
    *number = (uint32_t)value;
    return is_valid;
}

/* Older releases spread a cluster over three dimensions. */
static bool has_cluster_along_x(struct span root, uint32_t blocks) {
    struct span dims = json_get(root, "cluster_dims");
    struct span first;
    uint64_t x = 0;
    return !json_take_item(&dims, &first) || (span_take_number(&first, &x) && x == blocks);
}

/* Returns the key that is missing or invalid, or null. */
static const char *read_fields(struct span root, struct triton_kernel *out) {
    static const char *const scratch_keys[MAX_SCRATCH_AREAS] = {"global_scratch_size",
                                                                "profile_scratch_size"};
    fatrt_typed_shape *shape = &out->shape;
    uint32_t warps = 0;
    uint32_t warp_size = 0;
    if (!read_number(json_get(root, "target"), "warp_size", &warp_size) || warp_size == 0)
        return "warp_size";
    if (!read_number(root, "num_warps", &warps) || warps == 0 || warps > MAX_THREADS / warp_size)
        return "num_warps";
    if (!read_number(root, "shared", &shape->shared_bytes))
        return "shared";
    if (!read_number(root, "num_ctas", &shape->cluster_blocks) || shape->cluster_blocks == 0)
        return "num_ctas";
    if (!has_cluster_along_x(root, shape->cluster_blocks))
        return "cluster_dims";
    shape->threads = warps * warp_size;
    if (span_is(json_get(root, "launch_cooperative_grid"), "true"))
        shape->flags = FATRT_LAUNCH_COOPERATIVE;
    /* For AMD there is no size of the first area, but the parameter is there all the same. */
    for (uint32_t i = 0; i < MAX_SCRATCH_AREAS; i++)
        if (json_get(root, scratch_keys[i]).size) {
            out->scratch_count = i + 1;
            if (!read_number(root, scratch_keys[i], &out->scratch_bytes[i]))
                return scratch_keys[i];
        }
    return NULL;
}

static bool ends_with_pointers(const struct symbol *kernel, size_t count) {
    struct cursor sizes = cursor_at(blob_span(&kernel->params), kernel->params.size - 4 * count);
    for (size_t i = 0; i < count; i++)
        if (cursor_u32(&sizes) != sizeof(uint64_t))
            return false;
    return true;
}

/* One launch serves all of a kernel's images. More memory than an image needs does no harm. */
static bool merge(struct triton_kernel *known, const struct triton_kernel *read) {
    if (known->shape.threads == 0) {
        known->shape = read->shape;
        known->scratch_count = read->scratch_count;
    }
    known->shape.shared_bytes =
        (uint32_t)larger(known->shape.shared_bytes, read->shape.shared_bytes);
    for (size_t i = 0; i < MAX_SCRATCH_AREAS; i++)
        known->scratch_bytes[i] = (uint32_t)larger(known->scratch_bytes[i], read->scratch_bytes[i]);
    return known->shape.threads == read->shape.threads && known->shape.flags == read->shape.flags &&
           known->shape.cluster_blocks == read->shape.cluster_blocks &&
           known->scratch_count == read->scratch_count;
}

static void add_metadata(const char *path, struct span text, const struct symbol_list *kernels,
                         struct triton_kernel *all) {
    struct span root = json_root(span_from(text, span_bom_size(text)));
    struct triton_kernel read = {0};
    struct text why;
    char name[TEXT_CAPACITY];
    text_clear(&why);
    if (!json_copy_string(json_get(root, "name"), name, sizeof name)) {
        print_warning("%s is ignored: it is not JSON with a kernel's \"name\"", path);
        return;
    }
    const struct symbol *kernel = symbol_find(kernels, name);
    if (!kernel) {
        print_warning("%s is ignored: no image has its kernel %s", path, name);
        return;
    }
    struct triton_kernel *known = &all[kernel - kernels->items];
    const char *invalid = read_fields(root, &read);
    if (invalid)
        text_add(&why, "\"%s\" is missing or has a value that fatrt cannot use", invalid);
    else if (!ends_with_pointers(kernel, read.scratch_count))
        text_add(&why, "the image lacks its scratch parameters");
    else if (!merge(known, &read))
        text_add(&why, "its images differ in their blocks or clusters; embed them as two modules");
    if (why.length && !known->is_unusable)
        print_warning("%s: %s gets no typed launch, because %s", path, name, why.chars);
    known->is_unusable |= why.length != 0;
}

static void read_beside(const char *image, const struct symbol_list *kernels,
                        struct triton_kernel *all) {
    const char *dot = strrchr(path_basename(image), '.');
    struct blob text = {0};
    struct stat status;
    char *path = NULL;
    if (!dot)
        return;
    if (asprintf(&path, "%.*s.json", (int)(dot - image), image) < 0)
        or_exit(NULL);
    bool exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int error =
        exists && status.st_size <= MAX_FILE_SIZE ? blob_read_file(&text, path, MAX_FILE_SIZE) : 0;
    if (error)
        print_warning("%s is ignored: %s", path, error_text(error));
    else if (span_find(blob_span(&text), "\"num_warps\""))
        add_metadata(path, blob_span(&text), kernels, all);
    blob_free(&text);
    free(path);
}

struct triton_kernel *triton_read(char *const *images, const struct symbol_list *kernels) {
    struct triton_kernel *all = or_exit(calloc(kernels->count + 1, sizeof *all));
    for (; *images; images++)
        read_beside(*images, kernels, all);
    return all;
}
