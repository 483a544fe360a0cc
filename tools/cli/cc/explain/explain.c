/* Runs the checks for each kind of fault on a link that has failed, or on the output of one that
 * has not. */
#include "tools/cli/cc/explain/faults.h"

void explain_failure(const struct link_line *line, struct span messages, bool gpu_code_is_last) {
    explain_device_link(line, messages);
    explain_kernel_stubs(line, messages);
    explain_host_lto(line, messages);
    explain_cudart(line, messages);
    explain_overflow(line, messages, gpu_code_is_last);
}

bool explain_output(const struct link_line *line, struct span linked,
                    const struct initializers *initializers) {
    struct linked_output output = {.initializers = initializers};
    struct text why;
    text_clear(&why);
    bool works = !elf_file_open(linked, &output.file, &why) ||
                 (check_cudart(line, &output) && check_device_link(line, &output) &&
                  check_offload_link(line, &output) && check_registrations(line, &output));
    elf_end(output.file.elf);
    return works;
}

bool has_symbol(const struct elf_file *file, const char *name) {
    struct span names = elf_file_table(file, SHT_SYMTAB).strings;
    return names.size && memmem(names.data, names.size, name, strlen(name) + 1);
}

static bool has_gpu_code(const struct elf_file *file) {
    return count_wrappers(file) || offload_entries_of(file);
}

/* A link may list the device runtime without using it. */
static bool input_has_gpu_code(const struct link_input *input) {
    if (input->kind == INPUT_BITCODE)
        return span_find(input->file.bytes, "RegisterFatBinary");
    return input->kind == INPUT_OBJECT && !is_device_runtime(input) && has_gpu_code(&input->file);
}

bool inputs_have_gpu_code(const struct link_line *line) {
    return line->gpu_sources.count || link_inputs_any(line, input_has_gpu_code);
}

bool output_has_gpu_code(struct span linked) {
    struct elf_file file;
    struct text why;
    text_clear(&why);
    bool has = elf_file_open(linked, &file, &why) && has_gpu_code(&file);
    elf_end(file.elf);
    return has;
}
