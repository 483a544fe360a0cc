/* Explains a link that has two copies of cudart, or one that is older than the code. */
#include "fatbin/format/nvidia/container.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/codec/decompress.h"
#include "fatbin/inspect/elf/linkage.h"
#include "tools/cli/cc/explain/faults.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"

#include <stdio.h>

enum {
    CUDA_MAJOR_MINUS_PTX_MAJOR = 4, /* CUDA 13 writes PTX 9 */
    FIRST_GPU_WITH_ABI_8 = 100,     /* before CUDA 13, which uses that ABI for all */
    MAX_DECOMPRESSED = 1 << 20,     /* of one file, to find its toolkit */
    NEWEST_STATIC_CUDART = 13       /* a later one is taken for this */
};

/* The major version of CUDA that the entry's header shows. It is 0 if only the image can tell. */
static uint32_t major_from_header(const struct image *image) {
    if (image->kind == IMAGE_PTX)
        return image->version_major + CUDA_MAJOR_MINUS_PTX_MAJOR;
    if (image->kind == IMAGE_TILEIR)
        return image->version_major;
    return image->is_concatenated || (image->kind == IMAGE_CUBIN && image->version_minor >= 8 &&
                                      image->target.number < FIRST_GPU_WITH_ABI_8)
               ? 13
               : 0;
}

static uint32_t major_from_cubin(struct image image, uint64_t *budget) {
    struct decompressor decompressor = {0};
    struct text why;
    uint64_t cost = image.compression == COMPRESSION_NONE ? 0 : image.size;
    text_clear(&why);
    if (image.kind != IMAGE_CUBIN || image.opaque || cost > *budget)
        return 0;
    *budget -= cost;
    uint32_t toolkit = decompress(&decompressor, &image, &why) ? cubin_toolkit(image.payload) : 0;
    decompressor_free(&decompressor);
    return toolkit == CUBIN_TOOLKIT_12_8_OR_12_9 ? 12 : toolkit / 10;
}

/* The newest major version of CUDA that has built code in the file, or 0. One image speaks for its
 * container. */
static uint32_t toolkit_of(const struct elf_file *file, const char *section, uint64_t budget) {
    struct container_reader reader = container_read(elf_file_contents(file, section));
    struct image image;
    struct text why;
    uint32_t newest = 0;
    uint32_t of_container = 0;
    text_clear(&why);
    while (container_next(&reader, &image, &why)) {
        uint32_t major = major_from_header(&image);
        if (!major && !of_container && reader.at >= reader.container_end)
            major = major_from_cubin(image, &budget);
        of_container = reader.at < reader.container_end ? of_container | major : 0;
        newest = major > newest ? major : newest;
    }
    return newest;
}

/* Known by a call that each major version has added. 11 stands for older ones too. */
static uint32_t static_cudart_of(const struct elf_file *file) {
    return has_symbol(file, "cudaMemDiscardBatchAsync") ? NEWEST_STATIC_CUDART
           : has_symbol(file, "cudaInitDevice")         ? 12
                                                        : 11;
}

struct scan {
    uint32_t runtime, toolkit;    /* major versions; the second is that of the objects */
    struct string_list libraries; /* the link's copies of cudart */
    struct string_list objects;
};

static void scan_input(void *data, const struct link_input *input) {
    struct scan *scan = data;
    const struct elf_file *file = &input->file;
    if (after_prefix(path_basename(input->path), "libcudart")) {
        string_list_add_once(&scan->libraries, input->path);
        const char *version = strstr(linkage_read_dynamic(file).soname, ".so.");
        struct span digits = span_of_string(version ? version + strlen(".so.") : "");
        uint64_t major = 0;
        if (input->is_member && has_symbol(file, "cudaRuntimeGetVersion"))
            major = static_cudart_of(file);
        else
            span_take_number(&digits, &major);
        scan->runtime = scan->runtime ? scan->runtime : (uint32_t)major;
    } else if (input->kind == INPUT_OBJECT && elf_file_find_name(file, CUDA_WRAPPER_SECTION)) {
        const char *section = elf_file_find_name(file, CUDA_RELOCATABLE_SECTION)
                                  ? CUDA_RELOCATABLE_SECTION
                                  : CUDA_CODE_SECTION;
        uint32_t toolkit = toolkit_of(file, section, DECOMPRESSED_SIZE_LIMIT);
        if (toolkit > scan->toolkit) {
            scan->toolkit = toolkit;
            string_list_truncate(&scan->objects, 0);
        }
        if (toolkit && toolkit == scan->toolkit)
            string_list_add_once(&scan->objects, input->name);
    }
}

/* `runtime` is 0 if it is only known to be older. */
static void print_older(const char *severity, const struct scan *scan, uint32_t runtime,
                        bool is_shared, const char *effect) {
    fprintf(stderr, "fatrt: %s: ", severity);
    print_names(&scan->objects, "code in this link");
    fprintf(stderr, " %s built with CUDA %u, but the link has ",
            scan->objects.count > 1 ? "were" : "was", scan->toolkit);
    if (!runtime)
        fputs("the cudart of an older major version", stderr);
    else if (is_shared)
        fprintf(stderr, "libcudart.so.%u%s", runtime, runtime == 11 ? ".0" : "");
    else
        fprintf(stderr, "the static cudart of CUDA %u%s", runtime,
                runtime == 11 ? " or older" : "");
    bool has_path = scan->libraries.count && strchr(scan->libraries.items[0], '/');
    if (has_path) {
        fputs(" (from ", stderr);
        print_names(&scan->libraries, "");
    }
    fprintf(stderr,
            "%s. %s.\nLink the cudart of CUDA %u, by putting its toolkit's lib64 first among the "
            "-L options (CUDAToolkit_ROOT in CMake), or compile with the older toolkit.\n",
            has_path ? ")" : "", effect, scan->toolkit);
}

static void scan_free(struct scan *scan) {
    string_list_free(&scan->libraries);
    string_list_free(&scan->objects);
}

/* The images of `fatrt embed` share the output's section, but go to the driver and not to cudart.
 * So the inputs have the last word. */
static void warn_of_older_runtime(const struct link_line *line, const struct elf_file *file,
                                  uint32_t runtime, bool is_shared) {
    uint32_t toolkit = toolkit_of(file, CUDA_CODE_SECTION, MAX_DECOMPRESSED);
    struct scan scan = {0};
    if (toolkit <= runtime)
        return;
    link_inputs_visit(line, scan_input, &scan);
    if (scan.toolkit <= runtime && !elf_file_find_name(file, MANIFEST_SECTION)) {
        scan.toolkit = toolkit;
        string_list_truncate(&scan.objects, 0);
        string_list_add_all(&scan.objects, &line->gpu_sources);
    }
    if (scan.toolkit > runtime)
        print_older("warning", &scan, runtime, is_shared,
                    "Calls and structs such as cudaDeviceProp differ between major versions");
    scan_free(&scan);
}

/* nvcc 13 launches through __cudaGetKernel. Every cudart has the other function, so a link that
 * misses both has none at all. */
static void explain_older_runtime(const struct link_line *line, struct span messages) {
    struct scan scan = {0};
    if (span_find(messages, "__cudaPopCallConfiguration") ||
        !(span_find(messages, "__cudaGetKernel") || span_find(messages, "`cuda") ||
          span_find(messages, "'cuda") || span_find(messages, "symbol: cuda")))
        return;
    link_inputs_visit(line, scan_input, &scan);
    bool is_shared = scan.libraries.count && strstr(path_basename(scan.libraries.items[0]), ".so");
    if (!scan.runtime && !scan.toolkit && span_find(messages, "__cudaGetKernel"))
        scan.toolkit = 13;
    if (scan.runtime
            ? scan.toolkit > scan.runtime && (is_shared || scan.runtime < NEWEST_STATIC_CUDART)
            : span_find(messages, "__cudaGetKernel") != NULL)
        print_older("error", &scan, scan.runtime, is_shared,
                    "That lacks functions which the code calls");
    scan_free(&scan);
}

static void explain_mixed(const struct link_line *line, const char *effect) {
    print_warning(
        "%s: the link has both the static cudart (%s) and the shared one (%s), %s.\nKeep one "
        "of them; nvcc chooses with -cudart, and CMake with CUDA_RUNTIME_LIBRARY.",
        line->output, line->static_cudart ? line->static_cudart : "from an input",
        line->shared_cudart ? line->shared_cudart : "from an input", effect);
}

void explain_cudart(const struct link_line *line, struct span messages) {
    if (span_find(messages, "libcudart_static") && span_find(messages, "DSO"))
        print_error(
            "%s: a shared library in this link wants the shared cudart, and the static one, "
            "which hides its symbols, is linked.\nLink with the shared cudart alone: -cudart "
            "shared for nvcc, or else -lcudart in place of -lcudart_static.",
            line->output);
    else if (line->static_cudart && line->shared_cudart && span_find(messages, "libcudart"))
        explain_mixed(line, "which clash");
    else
        explain_older_runtime(line, messages);
}

bool check_cudart(const struct link_line *line, const struct linked_output *output) {
    bool has_static = initializers_count(output->initializers, INITIALIZER_CUDART);
    uint32_t shared = linkage_read_dynamic(&output->file).shared_cudart;
    if (has_static && shared)
        explain_mixed(line,
                      "so the process gets two runtimes, and neither knows the other's kernels");
    else if (line->static_cudart && line->shared_cudart && (has_static || shared))
        explain_mixed(line, has_static ? "and their order has picked the static one"
                                       : "and their order has picked the shared one");
    if (!output->initializers->wrapper_count || !(has_static || shared))
        return true;
    uint32_t runtime = has_static ? static_cudart_of(&output->file) : shared;
    if (!has_static || runtime < NEWEST_STATIC_CUDART)
        warn_of_older_runtime(line, &output->file, runtime, !has_static);
    return true;
}
