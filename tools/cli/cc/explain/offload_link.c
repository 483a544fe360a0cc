/* Detects objects of clang's new offload driver in a plain link. Any linker takes them, and drops
 * their device code. */
#include "tools/cli/cc/explain/faults.h"

#include <stdio.h>

struct scan {
    struct string_list objects;
    bool has_object; /* outside an archive, so that the link certainly uses it */
};

const char *offload_entries_of(const struct elf_file *file) {
    static const char *const names[] = {"llvm_offload_entries", "cuda_offloading_entries",
                                        "hip_offloading_entries"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (elf_file_contents(file, names[i]).size)
            return names[i];
    return NULL;
}

/* The registration code that clang adds walks the section from its __start_ symbol. A partial link
 * renames the section that it has registered. */
static bool is_registered(const struct elf_file *file, const char *section) {
    char start[64];
    snprintf(start, sizeof start, "__start_%s", section);
    return !elf_file_find_type(file, SHT_SYMTAB) || has_symbol(file, start);
}

static void scan_object(void *data, const struct link_input *input) {
    struct scan *scan = data;
    if (input->kind == INPUT_OBJECT && elf_file_find_name(&input->file, OFFLOADING_SECTION) &&
        offload_entries_of(&input->file)) {
        string_list_add_once(&scan->objects, input->name);
        scan->has_object |= !input->is_member;
    }
}

bool check_offload_link(const struct link_line *line, const struct linked_output *output) {
    const char *section = offload_entries_of(&output->file);
    bool is_unregistered = section && !is_registered(&output->file, section);
    bool may_be_collected = !section && line->collects_sections && line->vendor_libraries.count &&
                            !output->initializers->wrapper_count;
    if (!is_unregistered && !may_be_collected)
        return true;
    struct scan scan = {0};
    bool is_read = link_inputs_visit(line, scan_object, &scan);
    bool is_dropped = is_unregistered ? scan.objects.count : scan.has_object;
    if (is_dropped) {
        fputs("fatrt: error: the relocatable device code in ", stderr);
        print_names(&scan.objects, "");
        fputs(" was never device-linked.\nLink with `clang++ --offload-link`.\n", stderr);
    }
    string_list_free(&scan.objects);
    return is_read && !is_dropped;
}
