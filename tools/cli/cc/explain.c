/* Explains the link errors that come from GPU code, and detects links that succeed but would fail
 * at run time. */
#include "tools/cli/cc/explain.h"

#include "fatbin/inspect/elf/elf_file.h"
#include "fatbin/inspect/elf/linkage.h"
#include "tools/cli/cc/link_inputs.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"

#include <fatrt/inspect.h>

enum {
    MAX_NAMED = 8
};

static void print_names(const struct string_list *names, const char *if_none) {
    fputs(names->count ? "" : if_none, stderr);
    for (size_t i = 0; i < names->count && i < MAX_NAMED; i++) {
        fputs(i ? ", " : "", stderr);
        display_name(stderr, names->items[i]);
    }
    if (names->count > MAX_NAMED)
        fprintf(stderr, " and %zu more", names->count - MAX_NAMED);
}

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

static void print_device_link(const struct link_line *line, const struct link_inputs *inputs) {
    const struct string_list *links = &inputs->device_links;
    bool replaces = links->count == 1 && !strchr(links->items[0], '(');
    struct string_list command = {0};
    string_list_add(&command, "nvcc");
    string_list_add(&command, "-dlink");
    if (line->is_shared)
        string_list_add(&command, "-Xcompiler=-fPIC");
    if (inputs->cuda_files.count)
        add_targets(&command, inputs->cuda_files.items[0]);
    string_list_add_all(&command, &inputs->cuda_files);
    string_list_add(&command, "-o");
    string_list_add(&command, replaces ? links->items[0] : "device_link.o");
    if (inputs->cuda_files.count) {
        fputs("Run this, and link again", stderr);
        fputs(replaces ? "" : " with device_link.o added", stderr);
        fputs(replaces || links->count == 0 ? ":\n    " : " in its place:\n    ", stderr);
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

static void explain_cuda(const struct link_line *line, const struct link_inputs *inputs) {
    fputs("fatrt: error: ", stderr);
    if (inputs->device_links.count) {
        fputs("the device link in ", stderr);
        print_names(&inputs->device_links, "");
        fputs(" is stale: it was made ", stderr);
        fputs(inputs->cuda_missing.count ? "without the present " : "", stderr);
        print_names(&inputs->cuda_missing,
                    "from an object that has changed or is not in this link");
    } else {
        fputs("the relocatable device code in ", stderr);
        print_names(&inputs->cuda_missing, "this link");
        fputs(" was never device-linked", stderr);
    }
    fputs(".\n", stderr);
    print_device_link(line, inputs);
}

static void explain_clang(const struct string_list *objects, const char *options) {
    fputs("fatrt: error: the relocatable device code in ", stderr);
    print_names(objects, "this link");
    fprintf(stderr, " was never device-linked.\nLink with `clang++ %s`.\n", options);
}

/* False if the unresolved symbols show that a device link is missing or stale. */
static bool check_device_link(const struct link_line *line, struct span unresolved) {
    struct link_inputs inputs;
    if (!span_find(unresolved, LINKED_BINARY) && !span_find(unresolved, FATBIN_WRAPPER) &&
        !span_find(unresolved, HIP_FATBIN))
        return true;
    link_inputs_read(&inputs, line, unresolved);
    bool lacks_cuda = inputs.cuda_missing.count || inputs.lost_an_object ||
                      (inputs.device_links.count == 0 && span_find(unresolved, LINKED_BINARY));
    bool lacks_hip = inputs.hip_missing.count;
    if (lacks_cuda)
        explain_cuda(line, &inputs);
    if (lacks_hip)
        explain_clang(&inputs.hip_missing, "-fgpu-rdc --hip-link --offload-arch=GPU");
    link_inputs_free(&inputs);
    return !lacks_cuda && !lacks_hip && !inputs.has_failed;
}

static void explain_mixed(const struct link_line *line, const char *effect) {
    print_warning(
        "%s: the link has both the static cudart (%s) and the shared one (%s), %s.\nKeep one "
        "of them; nvcc chooses with -cudart, and CMake with CUDA_RUNTIME_LIBRARY.",
        line->output, line->static_cudart ? line->static_cudart : "from an input",
        line->shared_cudart ? line->shared_cudart : "from an input", effect);
}

void explain_failure(const struct link_line *line, struct span messages) {
    check_device_link(line, messages);
    if (span_find(messages, "libcudart_static") && span_find(messages, "DSO"))
        print_error(
            "%s: a shared library in this link wants the shared cudart, and the static one, "
            "which hides its symbols, is linked.\nLink with the shared cudart alone: -cudart "
            "shared for nvcc, or else -lcudart in place of -lcudart_static.",
            line->output);
    else if (line->static_cudart && line->shared_cudart && span_find(messages, "libcudart"))
        explain_mixed(line, "which clash");
}

/* Lists the undefined dynamic symbols, which a shared library may have until it fails to load. */
static void list_undefined(const struct elf_file *file, struct blob *names) {
    struct elf_table table = elf_file_table(file, SHT_DYNSYM);
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF)
            blob_append_string(names, elf_table_name(&table, symbol.st_name));
}

/* Any linker takes the objects of clang's new offload driver, and drops their device code. */
static bool lacks_offload_link(const struct elf_file *file, const struct initializers *all) {
    const struct initializer *slot = NULL;
    for (size_t i = 0; (slot = initializer_at(all, i)); i++)
        if (slot->name[0] == '.' && strstr(slot->name, "_reg"))
            return false;
    return all->has_symbols &&
           elf_file_section(file, elf_file_find_name(file, "llvm_offload_entries")).bytes.size;
}

/* An object keeps its id through most edits, so the link succeeds, with the old device code. */
static void explain_outdated(const struct link_line *line, const struct link_inputs *inputs) {
    fputs("fatrt: error: the device link in ", stderr);
    print_names(&inputs->device_links, "");
    fputs(" is stale: it is older than ", stderr);
    print_names(&inputs->cuda_newer, "");
    fputs(".\n", stderr);
    print_device_link(line, inputs);
}

static bool check_device_code_is_current(const struct link_line *line, const struct elf_file *file,
                                         const struct initializers *initializers) {
    struct link_inputs inputs;
    bool unlinked = lacks_offload_link(file, initializers);
    if (!unlinked && (line->is_nvcc || !elf_file_find_name(file, "__nv_relfatbin")))
        return true;
    link_inputs_read(&inputs, line, (struct span){0});
    bool is_outdated = inputs.cuda_newer.count;
    bool is_dropped = unlinked && inputs.offloading.count;
    if (is_outdated)
        explain_outdated(line, &inputs);
    if (is_dropped)
        explain_clang(&inputs.offloading, "--offload-link");
    link_inputs_free(&inputs);
    return !is_outdated && !is_dropped && !inputs.has_failed;
}

static bool check_registrations_are_found(const struct link_line *line,
                                          const struct initializers *all) {
    size_t found = initializers_count(all, INITIALIZER_REGISTRATION);
    struct link_inputs inputs;
    if (found >= all->wrapper_count || !initializers_count(all, INITIALIZER_MARKER))
        return true;
    print_error("%s: cannot move %zu of its %zu registrations to the front", line->output,
                all->wrapper_count - found, all->wrapper_count);
    link_inputs_read(&inputs, line, (struct span){0});
    if (inputs.host_lto.count) {
        fputs("gcc's -flto has merged nvcc's constructor with the others in ", stderr);
        print_names(&inputs.host_lto, "");
        fputs(".\nCompile that with -Xcompiler -fno-lto.\n", stderr);
    } else {
        fputs("No symbol names the constructor in ", stderr);
        print_names(&inputs.stripped, "an input");
        fputs(".\nKeep its local symbols: strip it with -g, not with -x or --strip-unneeded.\n",
              stderr);
    }
    link_inputs_free(&inputs);
    return false;
}

static void warn_of_two_runtimes(const struct link_line *line, const struct elf_file *file,
                                 const struct initializers *initializers) {
    bool has_static = initializers_count(initializers, INITIALIZER_CUDART);
    bool has_shared = linkage_read_dynamic(file).shared_cudart;
    if (has_static && has_shared)
        explain_mixed(line,
                      "so the process gets two runtimes, and neither knows the other's kernels");
    else if (line->static_cudart && line->shared_cudart && (has_static || has_shared))
        explain_mixed(line, has_static ? "and their order has picked the static one"
                                       : "and their order has picked the shared one");
}

bool explain_output(const struct link_line *line, struct span linked,
                    const struct initializers *initializers) {
    struct elf_file file;
    struct blob undefined = {0};
    struct text why;
    bool works = true;
    text_clear(&why);
    if (elf_file_open(linked, &file, &why)) {
        list_undefined(&file, &undefined);
        warn_of_two_runtimes(line, &file, initializers);
        works = check_device_link(line, blob_span(&undefined)) &&
                check_device_code_is_current(line, &file, initializers) &&
                check_registrations_are_found(line, initializers);
    }
    blob_free(&undefined);
    elf_end(file.elf);
    return works;
}
