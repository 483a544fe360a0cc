/* Builds the command that `fatrt cc` runs: the user's own, with fatrt's libraries and options. */
#include "tools/cli/cc/link_command.h"

#include "tools/cli/cc/embed_images.h"
#include "tools/cli/cc/explain/explain.h"
#include "tools/cli/cc/response_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/install_paths.h"

enum {
    MAX_COMMAND_SIZE =
        100000 /* bytes; gcc puts it in one environment variable, of at most 128 KiB */
};

static void add_for_linker(struct link *link, const char *arg) {
    string_list_add(&link->line.command, "-Xlinker");
    string_list_add(&link->line.command, arg);
}

/* hipcc takes any argument that ends in ".a" for an input of its own, and drops its -Xlinker. */
static void add_archive(struct link *link, const char *path, const char *by_name) {
    if (link->line.is_hipcc)
        string_list_format(&link->line.command, "-Wl,--push-state,-Bstatic,%s,--pop-state",
                           by_name);
    else
        add_for_linker(link, path);
}

void link_command_add_wraps(struct link *link) {
    static const char *const calls[] = {"RegisterFatBinary", "UnregisterFatBinary",
                                        "RegisterFunction", "RegisterVar", "RegisterManagedVar"};
    for (size_t i = 0; i < 2 * COUNT_OF(calls); i++)
        add_for_linker(link, string_list_format(&link->strings, "--wrap=__%s%s",
                                                i % 2 ? "hip" : "cuda", calls[i / 2]));
}

/* The linker searches an archive only at its position on the command line, so the hooks go last,
 * followed again by the libraries that they call. nvcc puts all of these in one group, with cudart
 * at its end. */
static bool add_runtime(struct link *link) {
    static const char *const system[] = {"--push-state", "--as-needed", "-ldl",
                                         "-lpthread",    "-lrt",        "--pop-state"};
    struct link_line *line = &link->line;
    const char *hooks = installed_library("libfatrt-cc.a", &link->strings);
    const char *runtime = hooks ? installed_library("libfatrt.a", &link->strings) : NULL;
    const char *headers = runtime ? installed_headers(&link->strings) : NULL;
    if (!headers || !(headers = workspace_hand_over_directory(&link->workspace, headers)) ||
        !(hooks = workspace_hand_over_file(&link->workspace, hooks)) ||
        !(runtime =
              workspace_hand_over_file(&link->workspace, line->runtime ? line->runtime : runtime)))
        return false;
    string_list_format(&line->command, "-I%s", headers);
    if (line->is_shared)
        add_for_linker(link, "--exclude-libs=libfatrt-cc.a");
    if (link->early_init)
        add_for_linker(link, "--undefined=fatrt_cc_early_start");
    add_for_linker(link, string_list_format(&link->strings, "-L%.*s",
                                            (int)(path_basename(hooks) - hooks - 1), hooks));
    add_archive(link, hooks, "-lfatrt-cc");
    if (line->runtime)
        add_for_linker(link, runtime);
    else
        add_archive(link, runtime, "-lfatrt");
    for (size_t i = 0; !line->is_nvcc && i < line->vendor_libraries.count; i++)
        add_for_linker(link, line->vendor_libraries.items[i]);
    for (size_t i = 0; !line->is_nvcc && i < COUNT_OF(system); i++)
        add_for_linker(link, system[i]);
    return true;
}

static bool add_layout(struct link *link) {
    const char *script = installed_library(GPU_CODE_LAST_SCRIPT, &link->strings);
    if (!script || !(script = workspace_hand_over_file(&link->workspace, script)))
        return false;
    add_for_linker(link, string_list_format(&link->strings, "--script=%s", script));
    return true;
}

static bool add_images(struct link *link) {
    struct string_list objects = {0};
    bool added = images_embed(&link->line.images, &link->workspace, &objects);
    for (size_t i = 0; i < objects.count; i++)
        add_for_linker(link, objects.items[i]);
    string_list_free(&objects);
    return added;
}

/* gcc and clang name their auxiliary outputs after -o, so where possible only the linker gets the
 * workspace's path. clang-linker-wrapper would add its registration code once for each -o, and
 * nvcc, which a wrapper may run, puts its own -o last. */
static bool redirect_output(struct link *link) {
    struct link_line *line = &link->line;
    bool is_gnu = !line->is_nvcc && !line->offloads &&
                  (!line->is_wrapped || (line->records_side_files && line->compiles));
    if (line->offloads && !line->is_nvcc && line->records_side_files) {
        if (link_line_uses_shell(line) && !is_plain_for_shell(line->output))
            return print_error(
                "%s: hipcc would give this path to a shell, for the files that debug or "
                "coverage data refers to; use one of letters, digits and _./+-",
                line->output);
        string_list_add(&line->command, "-dumpdir");
        string_list_format(&line->command, "%s-", line->output);
    }
    link->names_real_output = is_gnu && line->is_wrapped && !link->workspace.is_direct;
    if (!is_gnu || line->is_wrapped) {
        string_list_add(&line->command, "-o");
        string_list_add(&line->command, is_gnu ? line->output : link->workspace.linked);
    }
    if (is_gnu && !link->workspace.is_direct) {
        add_for_linker(link, "-o");
        add_for_linker(link, link->workspace.linked);
    }
    return true;
}

/* Moves the arguments into a response file, if expanding the user's own made the command too
 * long. */
static bool shorten_command(struct link *link) {
    struct link_line *line = &link->line;
    size_t size = 0;
    for (size_t i = 0; i < line->command.count; i++)
        size += strlen(line->command.items[i]) + 1;
    if (size <= MAX_COMMAND_SIZE || line->is_nvcc ||
        (line->is_wrapped && !line->response_files.count))
        return true;
    const char *path = workspace_path(&link->workspace, "arguments");
    bool written = response_write(path, line->command.items + line->first_argument);
    string_list_truncate(&line->command, line->first_argument);
    string_list_format(&line->command, "@%s", path);
    return written;
}

bool link_command_build(struct link *link) {
    bool is_final = !link->line.is_partial;
    return add_images(link) && (!is_final || add_runtime(link)) &&
           (!is_final || !link->gpu_code_last || add_layout(link)) && redirect_output(link) &&
           shorten_command(link);
}

void link_command_add_strip(struct link *link) {
    add_for_linker(link, link->line.strip == STRIP_LOCALS ? "-x" : "-s");
}
