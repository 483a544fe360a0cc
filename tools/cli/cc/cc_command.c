/* `fatrt cc`: runs a compiler with libfatrt added to its link, then moves the GPU registrations to
 * the front of the output's .init_array. */
#include "fatbin/format/image.h"
#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/cc/explain/explain.h"
#include "tools/cli/cc/link_command.h"
#include "tools/cli/cc/reorder.h"
#include "tools/cli/common/child.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"

#include <fatrt/inspect.h>

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: fatrt cc [--early-init] [--gpu-code-last] [LAUNCHER... --then] COMPILER ARG...\n"
    "\n"
    "Runs nvcc, clang, hipcc, gcc or g++. If it links, the GPU code registers before any global\n"
    "constructor and shows in fatrt's registry, and the images among the arguments (.fatbin,\n"
    ".cubin, .ptx, .hsaco, .hipfb) are embedded. Other steps pass straight through.\n"
    "\n"
    "  --early-init     start the driver before the global constructors, so that their\n"
    "                   destructors still have it; a forked child then cannot use the GPU\n"
    "  --gpu-code-last  put the GPU code after the host's code and data, so that it may pass\n"
    "                   2 GiB; needs bfd or lld\n"
    "  --then           ends a command that runs the compiler, such as Kokkos's launcher\n"
    "\n"
    "example: fatrt cc nvcc -arch=sm_90 main.cu kernels.cu -o app\n";

static uint16_t host_elf_type(struct span bytes) {
    struct cursor type = cursor_at(bytes, offsetof(Elf64_Ehdr, e_type));
    return format_of(bytes) == FORMAT_HOST_ELF ? cursor_u16(&type) : ET_NONE;
}

static bool is_object(struct span bytes) {
    return host_elf_type(bytes) == ET_REL;
}

/* A linker that was killed leaves zeros where the header was to go. */
static bool is_linked(struct span bytes) {
    return host_elf_type(bytes) == ET_EXEC || host_elf_type(bytes) == ET_DYN ||
           span_is_zero(span_at_most(bytes, sizeof(Elf64_Ehdr)));
}

/* A program may have been a script before. */
static bool is_program(struct span bytes) {
    return is_linked(bytes) || !fatrt_file_recognize(bytes.data, bytes.size);
}

/* Refuses an output that would overwrite an input or a file of another kind. The linker cannot
 * check this, since it writes into the workspace. */
static bool check_output(const struct link_line *line) {
    struct file_kind kind = {"a program or a shared library",
                             strchr(path_basename(line->output), '.') ? is_linked : is_program};
    struct string_list inputs = {0};
    string_list_add(&inputs, line->command.items[0]);
    string_list_add_all(&inputs, &line->files);
    string_list_add_all(&inputs, &line->images);
    string_list_add_all(&inputs, &line->response_files);
    struct stat output;
    bool exists = stat(line->output, &output) == 0;
    for (size_t i = 0; exists && i < line->libraries.count; i++) {
        const char *name = line->libraries.items[i];
        for (size_t j = 0; j < line->directories.count; j++)
            if (!is_same_file(string_list_format(&inputs, name[0] == ':' ? "%s/%s" : "%s/lib%s.so",
                                                 line->directories.items[j],
                                                 name + (name[0] == ':')),
                              &output))
                string_list_truncate(&inputs, inputs.count - 1);
    }
    if (line->is_partial)
        kind = (struct file_kind){"an object", is_object};
    bool may_replace = output_may_replace(line->output, &kind, inputs.items);
    string_list_free(&inputs);
    return may_replace;
}

/* Sets `is_changed` if there were registrations to move. */
static bool check_and_reorder(const struct link *link, bool *is_changed) {
    struct mapped_file linked = {0};
    struct initializers initializers = {0};
    struct text why;
    text_clear(&why);
    int error = mapped_file_open(&linked, link->workspace.linked, false);
    bool ok = !error || cannot_read(link->line.output, error);
    if (ok && initializers_read(linked.bytes, &initializers, &why))
        ok = explain_output(&link->line, linked.bytes, &initializers) &&
             reorder_initializers(link->workspace.linked, link->line.output, &initializers);
    else if (ok && initializers.wrapper_count)
        ok = print_error("%s: cannot reorder its initializers: %s", link->line.output, why.chars);
    *is_changed =
        initializers.wrapper_count || initializers_count(&initializers, INITIALIZER_REGISTRATION);
    blob_free(&initializers.slots);
    mapped_file_close(&linked);
    return ok;
}

static int strip_output(const struct link *link, struct blob *messages) {
    const char *program = getenv("STRIP");
    struct string_list command = {0};
    string_list_add(&command, program && program[0] ? program : "strip");
    string_list_add(&command, link->line.strip == STRIP_LOCALS ? "--discard-all" : "--strip-all");
    string_list_add(&command, link->workspace.linked);
    int status = child_run(command.items, messages);
    string_list_free(&command);
    return status;
}

static bool has_output(const struct link *link) {
    return !link->workspace.is_direct && access(link->workspace.linked, F_OK) == 0;
}

static bool has_gpu_code(const struct link *link) {
    struct mapped_file linked = {0};
    bool has = mapped_file_open(&linked, link->workspace.linked, false) != 0 ||
               output_has_gpu_code(linked.bytes);
    mapped_file_close(&linked);
    return has;
}

/* A link that strips is the user's own, without the hooks. */
static int run_linker(struct link *link, bool strips, struct blob *messages) {
    struct link_line *line = &link->line;
    size_t count = line->command.count;
    if (strips)
        link_command_add_strip(link);
    else if (!line->is_partial)
        link_command_add_wraps(link);
    blob_free(messages);
    int status = child_run(line->command.items, messages);
    string_list_truncate(&line->command, count);
    if (status != 0)
        explain_failure(line, blob_span(messages), link->gpu_code_last);
    return status;
}

/* False if the compiler reads a source from a pipe. */
static bool can_repeat(const struct link_line *line) {
    for (size_t i = 0; i < line->files.count; i++)
        if (output_is_special(line->files.items[i]))
            return false;
    return true;
}

/* Reordering needs the symbols, so a link with GPU code is stripped afterwards. One without is
 * stripped by the linker, since strip would give other bytes. The inputs show which to expect,
 * and the link is repeated if its output proves that wrong. */
static int link_and_reorder(struct link *link, struct blob *messages) {
    const struct link_line *line = &link->line;
    bool may_strip = line->strip != STRIP_NOTHING && !line->images.count && !link->early_init &&
                     can_repeat(line);
    bool is_changed = true;
    int status = 0;
    if (may_strip && !inputs_have_gpu_code(line)) {
        status = run_linker(link, true, messages);
        if (status != 0 || !has_output(link) || !has_gpu_code(link))
            return status;
    }
    status = run_linker(link, false, messages);
    if (status != 0 || !has_output(link))
        return status;
    if (!line->is_partial && !check_and_reorder(link, &is_changed))
        return EXIT_ERROR;
    if (line->strip == STRIP_NOTHING)
        return 0;
    return may_strip && !is_changed ? run_linker(link, true, messages)
                                    : strip_output(link, messages);
}

static int run_link(struct link *link, struct blob *messages) {
    struct link_line *line = &link->line;
    if (!workspace_open(&link->workspace, line->output, link_line_uses_shell(line)) ||
        !link_command_build(link))
        return EXIT_ERROR;
    int status = link_and_reorder(link, messages);
    if (line->map && !workspace_correct_map(&link->workspace, line->map))
        return status ? status : EXIT_ERROR;
    if (status == 0 && link->names_real_output && !has_output(link)) {
        print_error("%s: the compiler has written it directly, so it is not in order.\nWith "
                    "coverage or split debug data, compile with -c first.",
                    line->output);
        return EXIT_ERROR;
    }
    /* With an option such as -Wl,--version there is no output. */
    if (status != 0 || !has_output(link))
        return status;
    for (size_t i = 0; i < COUNT_OF(line->dependency_files); i++)
        if (line->dependency_files[i] &&
            !workspace_correct_rule(&link->workspace, line->dependency_files[i]))
            return EXIT_ERROR;
    return workspace_commit(&link->workspace) ? EXIT_OK : EXIT_ERROR;
}

static int run_compiler(struct link *link, char *const *argv) {
    const struct link_line *line = &link->line;
    struct blob messages = {0};
    if (line->stops_early || !line->has_inputs || (line->is_partial && line->images.count == 0)) {
        struct string_list command = {0};
        link_line_as_given(argv, &command);
        int status = child_exec(command.items);
        string_list_free(&command);
        return status;
    }
    if (line->runs)
        print_error("nvcc -run would start the program before it is in order; leave -run out, and "
                    "run %s afterwards",
                    line->output);
    if (line->runs || !check_output(line))
        return EXIT_ERROR;
    signals_hold();
    int status = run_link(link, &messages);
    workspace_close(&link->workspace);
    blob_free(&messages);
    signals_release();
    return status;
}

static bool apply_option(void *data, int option) {
    struct link *link = data;
    link->early_init |= option == 'e';
    link->gpu_code_last |= option == 'g';
    return true;
}

int command_cc(int argc, char **argv) {
    static const struct option options[] = {{"early-init", no_argument, NULL, 'e'},
                                            {"gpu-code-last", no_argument, NULL, 'g'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct link link = {0};
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a COMPILER", options, apply_option, true}, argc,
                      argv, &link, &status))
        return status;
    status =
        link_line_read(&link.line, argv + optind) ? run_compiler(&link, argv + optind) : EXIT_ERROR;
    link_line_free(&link.line);
    string_list_free(&link.strings);
    return status;
}
