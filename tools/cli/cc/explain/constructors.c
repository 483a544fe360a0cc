/* Explains what the host's LTO, or stripping an input, has done to a compiler's registration
 * code. */
#include "tools/cli/cc/explain/faults.h"
#include "tools/cli/common/command.h"

#include <stdio.h>

#define NVCC_CONSTRUCTOR "__sti____cudaRegisterAll"
/* nvcc gives this label to the GPU code of every file, in inline assembly. */
#define NVCC_LABEL "fatbinData"

struct scan {
    struct string_list host_lto; /* the objects that nvcc compiled with -flto */
    struct string_list stripped; /* those that have a wrapper, and no symbol for its constructor */
};

static bool has_nvcc_code_for_lto(const struct link_input *input) {
    if (input->kind == INPUT_BITCODE)
        return span_find(input->file.bytes, NVCC_CONSTRUCTOR);
    for (Elf_Scn *next = NULL; (next = elf_nextscn(input->file.elf, next));) {
        const char *name = after_prefix(elf_file_section(&input->file, next).name, ".gnu.lto_");
        if (name && (strstr(name, NVCC_CONSTRUCTOR) || strstr(name, "__fatDeviceText")))
            return true;
    }
    return false;
}

static bool has_unnamed_registration(const struct elf_file *file) {
    struct elf_table table = elf_file_table(file, SHT_SYMTAB);
    GElf_Sym symbol;
    if (!elf_file_find_type(file, SHT_INIT_ARRAY) ||
        !(elf_file_find_name(file, CUDA_WRAPPER_SECTION) ||
          elf_file_find_name(file, HIP_WRAPPER_SECTION)))
        return false;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
        if (initializer_role_of(elf_table_name(&table, symbol.st_name)) == INITIALIZER_REGISTRATION)
            return false;
    return true;
}

static void scan_object(void *data, const struct link_input *input) {
    struct scan *scan = data;
    if (has_nvcc_code_for_lto(input))
        string_list_add_once(&scan->host_lto, input->name);
    else if (input->kind == INPUT_OBJECT && has_unnamed_registration(&input->file))
        string_list_add_once(&scan->stripped, input->name);
}

static struct scan scan_inputs(const struct link_line *line) {
    struct scan scan = {0};
    link_inputs_visit(line, scan_object, &scan);
    for (size_t i = 0; line->has_lto && line->is_nvcc && i < line->gpu_sources.count; i++)
        string_list_add_once(&scan.host_lto, line->gpu_sources.items[i]);
    return scan;
}

static void scan_free(struct scan *scan) {
    string_list_free(&scan->host_lto);
    string_list_free(&scan->stripped);
}

static void print_lto_fix(const struct string_list *objects) {
    fprintf(stderr,
            "Compile %s with -Xcompiler -fno-lto. The other objects and the link may keep -flto, "
            "and -dlto is not affected.\n",
            objects->count > 1 ? "those" : "that");
}

void explain_host_lto(const struct link_line *line, struct span messages) {
    if (!span_find(messages, NVCC_LABEL))
        return;
    struct scan scan = scan_inputs(line);
    if (scan.host_lto.count) {
        fputs("fatrt: error: the host compiler's -flto cannot link nvcc's code in ", stderr);
        print_names(&scan.host_lto, "");
        fputs(": nvcc labels the GPU code of every file " NVCC_LABEL ", and LTO merges the "
              "files.\n",
              stderr);
        print_lto_fix(&scan.host_lto);
    }
    scan_free(&scan);
}

bool check_registrations(const struct link_line *line, const struct linked_output *output) {
    const struct initializers *all = output->initializers;
    size_t found = initializers_count(all, INITIALIZER_REGISTRATION);
    if (found >= all->wrapper_count || !initializers_count(all, INITIALIZER_MARKER))
        return true;
    print_error("%s: cannot move %zu of its %zu registrations to the front", line->output,
                all->wrapper_count - found, all->wrapper_count);
    struct scan scan = scan_inputs(line);
    if (scan.host_lto.count) {
        fputs("gcc's -flto has merged nvcc's constructor with the others in ", stderr);
        print_names(&scan.host_lto, "");
        fputs(".\n", stderr);
        print_lto_fix(&scan.host_lto);
    } else {
        fputs("No symbol names the constructor in ", stderr);
        print_names(&scan.stripped, "an input");
        fputs(".\nKeep its local symbols: strip it with -g, not with -x or --strip-unneeded.\n",
              stderr);
    }
    scan_free(&scan);
    return false;
}
