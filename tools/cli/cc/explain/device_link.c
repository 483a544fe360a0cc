/* Explains a device link that is missing, stale or made twice, or that lacks the device runtime. */
#include "tools/cli/cc/explain/device_link_scan.h"
#include "tools/cli/cc/explain/faults.h"
#include "tools/cli/common/display.h"

#include <fatrt/inspect.h>

#define HIP_LINK_ONCE                                                                              \
    " and the objects as they were compiled, without the output of an earlier --hip-link.\n"

static void add_targets(struct string_list *command, const char *path) {
    fatrt_file *file = NULL;
    const fatrt_image *image = NULL;
    fatrt_file_open(path, 0, &file);
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++) {
        char option[2 * sizeof image->arch + 32];
        const char *number = after_prefix(image->arch, "sm_");
        if (!number || image->kind == FATRT_IMAGE_PTX)
            continue;
        snprintf(option, sizeof option, "-gencode=arch=compute_%s,code=sm_%s", number, number);
        string_list_add_once(command, option);
        if (image->kind == FATRT_IMAGE_LTOIR)
            string_list_add_once(command, "-dlto");
    }
    fatrt_file_close(file);
}

static void print_device_link(const struct link_line *line, const struct device_code *code) {
    const struct string_list *links = &code->device_links;
    bool replaces = links->count == 1 && !strchr(links->items[0], '(');
    struct string_list command = {0};
    string_list_add(&command, "nvcc");
    string_list_add(&command, "-dlink");
    if (line->is_shared)
        string_list_add(&command, "-Xcompiler=-fPIC");
    if (code->cuda_files.count)
        add_targets(&command, code->cuda_files.items[0]);
    string_list_add_all(&command, &code->cuda_files);
    string_list_add(&command, "-o");
    string_list_add(&command, replaces ? links->items[0] : "device_link.o");
    if (code->cuda_files.count) {
        fputs("Run this, and link again", stderr);
        fputs(replaces ? "" : " with device_link.o added", stderr);
        fputs(replaces || links->count == 0 ? ":\n    "
              : links->count == 1           ? " in its place:\n    "
                                            : " in their place:\n    ",
              stderr);
        display_command(stderr, command.items);
    } else if (links->count) {
        fputs("Leave it out, since no object here has relocatable device code.", stderr);
    } else {
        fputs("Compile with -c, run `nvcc -dlink` on the objects, and link with its output too.",
              stderr);
    }
    fputs(links->count ? "\n"
                       : "\nIn CMake, set CUDA_SEPARABLE_COMPILATION and "
                         "CUDA_RESOLVE_DEVICE_SYMBOLS on the target.\n",
          stderr);
    string_list_free(&command);
}

static void explain_cuda_missing(const struct link_line *line, const struct device_code *code) {
    fputs("fatrt: error: ", stderr);
    if (code->device_links.count) {
        fputs("the device link in ", stderr);
        print_names(&code->device_links, "");
        fputs(" is stale: it was made ", stderr);
        fputs(code->cuda_missing.count ? "without the present " : "", stderr);
        print_names(&code->cuda_missing, "from an object that has changed or is not in this link");
    } else {
        fputs("the relocatable device code in ", stderr);
        print_names(&code->cuda_missing, "this link");
        fputs(" was never device-linked", stderr);
    }
    fputs(".\n", stderr);
    print_device_link(line, code);
}

static void print_twice(const struct string_list *links, bool compiler_links) {
    fputs("fatrt: error: the same device code was device-linked twice: in ", stderr);
    print_names(links, "");
    fputs(links->count > 1 ? ".\n"
          : compiler_links ? ", and again by the compiler in this link.\n"
                           : ", which this link has twice.\n",
          stderr);
}

static void explain_cuda_twice(const struct link_line *line, const struct device_code *code) {
    bool compiler_links = line->is_nvcc || line->is_wrapped;
    print_twice(&code->cuda_twice, compiler_links);
    if (code->cuda_twice.count == 1) {
        fputs(compiler_links ? "Leave it out, and let nvcc device-link all the objects.\n"
                             : "Give it to the linker once.\n",
              stderr);
        return;
    }
    fputs("Each object, and the device runtime, may be in only one device link.\n", stderr);
    print_device_link(line, code);
    fputs("In CMake, turn CUDA_RESOLVE_DEVICE_SYMBOLS off on the static libraries.\n", stderr);
}

static void print_hip_link(const struct link_line *line, const struct device_code *code) {
    fprintf(stderr, "Link with `%s -fgpu-rdc --hip-link", line->is_hipcc ? "hipcc" : "clang++");
    for (size_t i = 0; i < code->hip_options.count; i++) {
        fputc(' ', stderr);
        display_name(stderr, code->hip_options.items[i]);
    }
    fputs(code->hip_options.count ? "`" : " --offload-arch=GPU`", stderr);
}

static void explain_hip(const struct link_line *line, const struct device_code *code) {
    if (code->hip_twice.count) {
        print_twice(&code->hip_twice, line->offloads);
        print_hip_link(line, code);
        fputs(HIP_LINK_ONCE, stderr);
    } else {
        fputs("fatrt: error: the relocatable device code in ", stderr);
        print_names(&code->hip_missing, "");
        fputs(" was never device-linked.\n", stderr);
        print_hip_link(line, code);
        fputs(".\n", stderr);
    }
}

static void explain_device_runtime(const struct link_line *line, const struct device_code *code) {
    fputs("fatrt: error: the device link in ", stderr);
    print_names(&code->wants_device_runtime, "");
    fputs(" needs the CUDA device runtime, as kernels that launch kernels do", stderr);
    if (code->device_runtimes.count == 0) {
        fputs(line->is_nvcc ? ".\nLink with -cudadevrt static.\n"
                            : ".\nAdd -lcudadevrt after it, and before cudart.\n",
              stderr);
        return;
    }
    fputs(", and ", stderr);
    print_names(&code->device_runtimes, "");
    fputs(code->has_wanted_device_runtime
              ? " comes too early for it.\nMove -lcudadevrt after it, and before cudart.\n"
              : " is from another toolkit.\nLink the libcudadevrt.a of the nvcc that made the "
                "device link.\n",
          stderr);
}

/* False if the symbols in the text show a fault. */
static bool check_symbols(const struct link_line *line, struct span text) {
    struct device_code code;
    if (!mentions_device_link(text))
        return true;
    device_code_read(&code, line, text);
    bool is_hip = code.hip_missing.count || code.hip_twice.count;
    if (code.cuda_twice.count)
        explain_cuda_twice(line, &code);
    else if (code.lacks_cuda)
        explain_cuda_missing(line, &code);
    if (code.wants_device_runtime.count)
        explain_device_runtime(line, &code);
    if (is_hip)
        explain_hip(line, &code);
    bool works = !code.cuda_twice.count && !code.lacks_cuda && !code.wants_device_runtime.count &&
                 !is_hip && !code.has_failed;
    device_code_free(&code);
    return works;
}

void explain_device_link(const struct link_line *line, struct span messages) {
    check_symbols(line, messages);
}

/* An object keeps its id through most edits, so the link succeeds, with the old device code. */
static bool check_is_current(const struct link_line *line) {
    struct device_code code;
    device_code_read(&code, line, (struct span){0});
    bool works = !code.cuda_newer.count && !code.has_failed;
    if (code.cuda_newer.count) {
        fputs("fatrt: error: the device link in ", stderr);
        print_names(&code.device_links, "");
        fputs(" is stale: it is older than ", stderr);
        print_names(&code.cuda_newer, "");
        fputs(".\n", stderr);
        print_device_link(line, &code);
    }
    device_code_free(&code);
    return works;
}

/* Where the symbol has no id, the linker takes one archive's device link for all objects. */
static void warn_of_unused_hip_links(const struct link_line *line) {
    struct device_code code;
    device_code_read(&code, line, (struct span){0});
    if (code.hip_links_without_id.count > 1) {
        fputs("fatrt: warning: there are several device links, ", stderr);
        print_names(&code.hip_links_without_id, "");
        fputs(", and the linker has taken only one. The kernels of the others will not be "
              "found.\n",
              stderr);
        print_hip_link(line, &code);
        fputs(HIP_LINK_ONCE, stderr);
    }
    device_code_free(&code);
}

/* A shared library may have undefined symbols until it fails to load. */
bool check_device_link(const struct link_line *line, const struct linked_output *output) {
    struct elf_table table = elf_file_table(&output->file, SHT_DYNSYM);
    struct blob undefined = {0};
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF)
            blob_append_string(&undefined, elf_table_name(&table, symbol.st_name));
    bool works = check_symbols(line, blob_span(&undefined)) &&
                 (line->is_nvcc || !elf_file_find_name(&output->file, CUDA_RELOCATABLE_SECTION) ||
                  check_is_current(line));
    if (elf_file_find_name(&output->file, HIP_WRAPPER_SECTION) &&
        has_symbol(&output->file, HIP_FATBIN))
        warn_of_unused_hip_links(line);
    blob_free(&undefined);
    return works;
}
