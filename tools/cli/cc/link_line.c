/* Parses a compiler's command line, to find out what it links and how. */
#include "tools/cli/cc/link_line.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/cc/response_file.h"
#include "tools/cli/common/command.h"

#include <fnmatch.h>

/* Ends a launcher's words. `fatrt_target` puts it after each of a target's launchers. */
#define END_OF_LAUNCHER "--then"

enum {
    MAX_NESTING = 16
};

/* Options after which nothing is linked. Those that are used with no input need not be listed. */
static const char no_link_options[] =
    "-c -S -E -M -MM -### -fsyntax-only --compile --assemble --preprocess --version --help "
    "--precompile --analyze -emit-ast --emit-static-lib --cuda-device-only --offload-device-only "
    "--genco -dumpversion -dumpfullversion -dumpmachine -dumpspecs";
static const char nvcc_no_link_options[] =
    "-cuda --cuda -cubin --cubin -fatbin --fatbin -ptx --ptx -optix-ir --optix-ir -ltoir --ltoir "
    "-dc --device-c -dw --device-w -dlink --device-link -lib --lib -dryrun --dryrun -V -h -clean "
    "--clean-targets --generate-dependencies --generate-nonsystem-dependencies";

/* Options whose value may be the next argument. A missing one matters only if its value looks like
 * an image or like an option that is parsed here. */
static const char value_options[] = "-o -x -l -L -I -D -U -MF -MT -include -isystem -Xlinker";
static const char gnu_value_options[] =
    "--output --language --for-linker -u -e -T -z -B -MQ -MJ -imacros -iquote -idirafter -isysroot "
    "-iprefix -include-pch -Xassembler -Xpreprocessor -Xclang -Xarch_device -Xarch_host "
    "-Xcuda-ptxas -Xcuda-fatbinary -Xoffload-linker -Xopenmp-target -mllvm -target --param "
    "--sysroot -specs -dumpbase -dumpdir -wrapper -rpath -resource-dir --config";
static const char nvcc_value_options[] =
    "--output-file -odir --output-directory -optf --options-file --linker-options -Xcompiler "
    "--compiler-options -Xptxas --ptxas-options -Xnvlink --nvlink-options -Xarchive "
    "--archive-options -Xfatbin -Xcudafe -Xcicc -cudart --cudart --library --library-path -ccbin "
    "--compiler-bindir -arch --gpu-architecture -code --gpu-code -gencode --generate-code -rdc "
    "--relocatable-device-code -std --std -t --threads -keep-dir --keep-dir --pre-include";

struct parser {
    struct link_line *line;
    const char *pending; /* an option that waits for its value */
    const char *language, *directory, *cudart;
    const char **linker_value; /* where to store the linker's next argument */
    size_t edits;              /* arguments that were left out or changed */
    unsigned depth;
    bool failed;
};

static void read_arg(struct parser *parser, const char *arg);

static const char *keep(const struct parser *parser, const char *arg) {
    return string_list_add(&parser->line->strings, arg);
}

/* `spelling` is a path or "-lNAME", and `file` the name of the file that it stands for. */
static void note_library(const struct parser *parser, const char *spelling, const char *file) {
    struct link_line *line = parser->line;
    if (fnmatch("libfatrt.*", file, 0) == 0)
        line->runtime = keep(parser, spelling);
    else if (fnmatch("libcudart_static.*", file, 0) == 0)
        line->static_cudart = string_list_add(&line->vendor_libraries, spelling);
    else if (fnmatch("libcudart[.-]*", file, 0) == 0)
        line->shared_cudart = string_list_add(&line->vendor_libraries, spelling);
    else if (fnmatch("libamdhip64[.-]*", file, 0) == 0)
        string_list_add(&line->vendor_libraries, spelling);
}

static void note_library_name(const struct parser *parser, const char *name) {
    struct string_list *strings = &parser->line->strings;
    parser->line->has_inputs = true;
    string_list_add(&parser->line->libraries, name);
    note_library(parser, string_list_format(strings, "-l%s", name),
                 name[0] == ':' ? name + 1 : string_list_format(strings, "lib%s.", name));
}

static void note_file(const struct parser *parser, const char *path) {
    parser->line->has_inputs = true;
    string_list_add(&parser->line->files, path);
    note_library(parser, path, path_basename(path));
}

static bool strip_later(struct link_line *line, enum strip strip) {
    line->strip = strip > line->strip ? strip : line->strip;
    return false;
}

/* Reads one item of a comma-separated list, and returns whether the compiler should still get
 * it. */
typedef bool item_reader(struct parser *parser, const char *item);

static bool read_linker_arg(struct parser *parser, const char *arg) {
    struct link_line *line = parser->line;
    const char **value = parser->linker_value;
    const char *rest = NULL;
    parser->linker_value = NULL;
    if (value)
        *value = keep(parser, arg);
    else if (is_one_of(arg, "-s --strip-all -strip-all"))
        return strip_later(line, STRIP_ALL);
    else if (is_one_of(arg, "-x --discard-all -discard-all"))
        return strip_later(line, STRIP_LOCALS);
    else if (is_one_of(arg, "-r --relocatable -Ur"))
        line->is_partial = true;
    else if (is_one_of(arg, "-shared --shared -Bshareable"))
        line->is_shared = true;
    else if (is_one_of(arg, "--gc-sections -gc-sections"))
        line->collects_sections = true;
    else if (is_one_of(arg, "-Bstatic -static"))
        line->prefers_archives = true;
    else if ((rest = after_prefix(arg, "-L")) && rest[0])
        string_list_add(&line->directories, rest);
    else if (is_one_of(arg, "-o --output"))
        parser->linker_value = &line->output;
    else if (is_one_of(arg, "--dependency-file"))
        parser->linker_value = &line->dependency_files[1];
    else if ((rest = after_prefix(arg, "--dependency-file=")))
        line->dependency_files[1] = keep(parser, rest);
    else if (is_one_of(arg, "-Map --Map"))
        parser->linker_value = &line->map;
    else if ((rest = after_prefix(arg, "-Map=")) || (rest = after_prefix(arg, "--Map=")))
        line->map = keep(parser, rest);
    else if ((rest = after_prefix(arg, "--output=")))
        line->output = keep(parser, rest);
    else if ((rest = after_prefix(arg, "-l")) && rest[0])
        note_library_name(parser, rest);
    else if (fnmatch("*.[ao]", arg, 0) == 0 && arg[0] != '-')
        note_file(parser, arg);
    else if (strchr(arg, '/') && arg[0] != '-') /* not the value of -soname */
        note_library(parser, arg, path_basename(arg));
    /* It would override the -o that a wrapper gets from us. */
    bool names_output = value == &line->output || parser->linker_value == &line->output ||
                        after_prefix(arg, "--output=");
    return !(line->is_wrapped && names_output);
}

static bool read_host_arg(struct parser *parser, const char *arg) {
    parser->line->is_partial |= is_one_of(arg, "-r");
    parser->line->is_shared |= is_one_of(arg, "-shared --shared");
    parser->line->prefers_archives |= is_one_of(arg, "-static -static-pie");
    if (after_prefix(arg, "-flto") || is_one_of(arg, "-fno-lto"))
        parser->line->has_lto = after_prefix(arg, "-flto");
    return !is_one_of(arg, "-s") || strip_later(parser->line, STRIP_ALL);
}

static bool read_library_item(struct parser *parser, const char *name) {
    note_library_name(parser, name);
    return true;
}

/* Returns the items of a list that stay, or null if none does. */
static const char *read_list(struct parser *parser, const char *list, item_reader *read) {
    struct string_list *strings = &parser->line->strings;
    struct blob kept = {0}; /* each with a comma before it */
    for (const char *start = list, *end = list; start; end++) {
        if (*end && (*end != ',' || (parser->line->is_nvcc && end > list && end[-1] == '\\')))
            continue;
        struct span item = {(const uint8_t *)start, (size_t)(end - start)};
        if (read(parser, string_list_add_span(strings, item))) {
            blob_append_uint(&kept, ',', 1);
            blob_append(&kept, item);
        } else {
            parser->edits++;
        }
        start = *end ? end + 1 : NULL;
    }
    or_exit(kept.failed ? NULL : &kept);
    const char *joined =
        kept.size ? string_list_add_span(strings, span_from(blob_span(&kept), 1)) : NULL;
    blob_free(&kept);
    return joined;
}

/* Parses a response file. If none of its arguments had to change, they are removed from the command
 * again and false is returned, so that the compiler reads the file itself. */
static bool expand(struct parser *parser, const char *path) {
    struct string_list strings = {0};
    size_t count = parser->line->command.count;
    size_t edits = parser->edits;
    bool straddles = parser->pending;
    if (parser->depth == MAX_NESTING && !parser->failed)
        parser->failed =
            !print_error("%s: response files are nested beyond the limit of %d", path, MAX_NESTING);
    if (parser->failed || !response_read(path, parser->line->is_nvcc, &strings))
        return false;
    string_list_add(&parser->line->response_files, path);
    parser->depth++;
    for (size_t i = 0; i < strings.count && !parser->failed; i++)
        read_arg(parser, strings.items[i]);
    parser->depth--;
    string_list_free(&strings);
    if (straddles || parser->pending || parser->edits != edits)
        return true;
    string_list_truncate(&parser->line->command, count);
    return false;
}

static bool read_options_file(struct parser *parser, const char *path) {
    if (!expand(parser, path)) {
        string_list_add(&parser->line->command, "--options-file");
        string_list_add(&parser->line->command, path);
    }
    parser->edits--; /* respelling the option does not count as an edit */
    return false;
}

/* Returns the value that the compiler gets, or null to leave the option out. */
static const char *read_option(struct parser *parser, const char *option, const char *value) {
    struct link_line *line = parser->line;
    if (is_one_of(option, "-o --output --output-file")) {
        line->output = keep(parser, value);
        parser->edits += link_line_uses_shell(line);
        return link_line_uses_shell(line) ? NULL : value;
    }
    if (line->is_nvcc && is_one_of(option, "-Xlinker --linker-options"))
        return read_list(parser, value, read_linker_arg);
    if (is_one_of(option, "-Xlinker --for-linker") && !read_linker_arg(parser, value)) {
        parser->edits++;
        return NULL;
    }
    if (is_one_of(option, "-Xcompiler --compiler-options"))
        return read_list(parser, value, read_host_arg);
    if (is_one_of(option, "-optf --options-file"))
        return read_list(parser, value, read_options_file);
    if (is_one_of(option, "-l --library"))
        read_list(parser, value, read_library_item);
    else if (is_one_of(option, "-L --library-path"))
        string_list_add(&line->directories, value);
    else if (is_one_of(option, "-x --language"))
        parser->language = keep(parser, value);
    else if (is_one_of(option, "-MF"))
        line->dependency_files[0] = keep(parser, value);
    else if (is_one_of(option, "-odir --output-directory"))
        parser->directory = keep(parser, value);
    else if (is_one_of(option, "-cudart --cudart"))
        parser->cudart = keep(parser, value);
    return value;
}

static bool takes_value(const struct link_line *line, const char *option) {
    return is_one_of(option, value_options) ||
           is_one_of(option, line->is_nvcc ? nvcc_value_options : gnu_value_options);
}

/* For "-lfoo" and "--output=a", the length of what comes before the value; else 0. */
static size_t read_joined(struct parser *parser, const char *arg, const char **value) {
    struct link_line *line = parser->line;
    size_t length = strcspn(arg, "=");
    const char *option = string_list_format(&line->strings, "%.*s", (int)length, arg);
    if (arg[length] && (line->is_nvcc || arg[1] == '-') && takes_value(line, option)) {
        *value = read_option(parser, option, arg + length + 1);
        return length + 1;
    }
    if (after_prefix(arg, "-Wl,")) {
        *value = read_list(parser, arg + 4, read_linker_arg);
        return 4;
    }
    if (!strchr(line->is_nvcc ? "lL" : "lLox", arg[1]) || is_one_of(arg, "-link -lineinfo -lto"))
        return 0;
    *value = read_option(parser, (char[]){'-', arg[1], 0}, arg + 2);
    return 2;
}

/* nvcc itself links a cubin that was compiled with -rdc. */
static bool is_image(const struct link_line *line, const char *path) {
    if (fnmatch("*.@(fatbin|cubin|ptx|hsaco|hipfb)", path, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return false;
    struct mapped_file mapping = {0};
    struct elf_frame frame;
    struct text why;
    text_clear(&why);
    bool relocatable = line->is_nvcc && mapped_file_open(&mapping, path, false) == 0 &&
                       elf_frame_open(mapping.bytes, &frame, &why) && frame.header.e_type == ET_REL;
    mapped_file_close(&mapping);
    return !relocatable;
}

static void read_input(struct parser *parser, const char *path) {
    struct link_line *line = parser->line;
    const char *suffix = strrchr(path, '.');
    if (suffix && !parser->language && is_one_of(suffix, ".o .a .so")) {
        note_file(parser, path);
        string_list_add(&line->command, path);
        return;
    }
    bool is_header = parser->language && strcmp(parser->language, "none") != 0
                         ? strstr(parser->language, "-header") != NULL
                         : suffix && is_one_of(suffix, ".h .hh .hp .hpp .hxx .h++ .H .HPP .tcc");
    bool is_gpu_source = (suffix && is_one_of(suffix, ".cu .hip")) ||
                         (parser->language && is_one_of(parser->language, "cu cuda hip"));
    line->offloads |= is_gpu_source;
    if (is_image(line, path)) {
        line->has_inputs = true;
        string_list_add(&line->images, path);
        parser->edits++;
        return;
    }
    line->compiles |= !strstr(path, ".so.");
    if (is_gpu_source)
        string_list_add(&line->gpu_sources, path);
    if (!is_header) /* which is precompiled, not linked */
        note_file(parser, path);
    string_list_add(&line->command, path);
}

static void note_flag(struct link_line *line, const char *flag) {
    line->runs |= line->is_nvcc && is_one_of(flag, "-run --run");
    line->offloads |= fnmatch("@(--offload-*|--cuda-*|--hip-*|-fgpu-rdc|-fopenmp-targets=*)", flag,
                              FNM_EXTMATCH) == 0;
    line->records_side_files |= is_one_of(flag, "-gsplit-dwarf --coverage -fprofile-arcs");
}

static void read_arg(struct parser *parser, const char *arg) {
    struct link_line *line = parser->line;
    const char *option = parser->pending;
    const char *value = NULL;
    size_t length = 0;
    if (arg[0] == '@' && !line->is_nvcc && expand(parser, arg + 1))
        return;
    parser->pending = NULL;
    if (option) {
        if ((value = read_option(parser, option, arg))) {
            string_list_add(&line->command, option);
            string_list_add(&line->command, value);
        }
    } else if (arg[0] == '@' && !line->is_nvcc) {
        string_list_add(&line->command, arg);
    } else if (arg[0] != '-' || !arg[1]) {
        read_input(parser, arg);
    } else if (is_one_of(arg, no_link_options) ||
               (line->is_nvcc && is_one_of(arg, nvcc_no_link_options)) ||
               fnmatch("?print-*", arg + (arg[1] == '-'), 0) == 0) {
        line->stops_early = true;
    } else if (takes_value(line, arg)) {
        parser->pending = keep(parser, arg);
    } else if ((length = read_joined(parser, arg, &value))) {
        if (value)
            string_list_format(&line->command, "%.*s%s", (int)length, arg, value);
    } else if (read_host_arg(parser, arg)) {
        note_flag(line, arg);
        string_list_add(&line->command, arg);
    } else {
        parser->edits++;
    }
}

static bool is_cache(const char *program) {
    return is_one_of(path_basename(program), "ccache sccache distcc");
}

/* Adds the launchers and the compiler to the command, and returns the arguments after them. */
static char *const *read_compiler(char *const *argv, struct string_list *command) {
    char *const *compiler = argv;
    for (char *const *word = argv; word[1]; word++)
        if (strcmp(*word, END_OF_LAUNCHER) == 0)
            compiler = word + 1;
    while (compiler[1] && compiler[1][0] != '-' && is_cache(*compiler))
        compiler++;
    for (; argv <= compiler; argv++)
        if (argv == compiler || strcmp(*argv, END_OF_LAUNCHER) != 0)
            string_list_add(command, *argv);
    return argv;
}

static void identify_compiler(struct link_line *line) {
    const char *compiler = path_basename(line->command.items[line->command.count - 1]);
    line->is_nvcc = strcmp(compiler, "nvcc") == 0 || fnmatch("nvcc[-.]*", compiler, 0) == 0;
    line->offloads = line->is_hipcc = after_prefix(compiler, "hipcc");
    line->is_wrapped = !line->is_nvcc && !line->is_hipcc &&
                       fnmatch("?(*-)@(cc|c++|gcc|g++|gfortran|?(amd)clang?(++))?([-.]*)", compiler,
                               FNM_EXTMATCH) != 0;
    for (size_t i = 0; i + 1 < line->command.count; i++)
        line->is_wrapped |= !is_cache(line->command.items[i]);
}

void link_line_as_given(char *const *argv, struct string_list *command) {
    for (argv = read_compiler(argv, command); *argv; argv++)
        string_list_add(command, *argv);
}

bool link_line_read(struct link_line *line, char *const *argv) {
    struct parser parser = {.line = line};
    *line = (struct link_line){0};
    argv = read_compiler(argv, &line->command);
    identify_compiler(line);
    line->first_argument = line->command.count;
    while (*argv && !parser.failed)
        read_arg(&parser, *argv++);
    line->stops_early |= parser.pending != NULL; /* the compiler will refuse the line */
    if (!line->output)
        line->output = parser.directory
                           ? string_list_format(&line->strings, "%s/a.out", parser.directory)
                           : "a.out";
    if (line->is_nvcc && !line->static_cudart && !parser.cudart)
        line->static_cudart = "nvcc's default";
    else if (parser.cudart && strcmp(parser.cudart, "static") == 0)
        line->static_cudart = "-cudart static";
    else if (parser.cudart && strcmp(parser.cudart, "shared") == 0)
        line->shared_cudart = "-cudart shared";
    return !parser.failed;
}

void link_line_free(struct link_line *line) {
    struct string_list *lists[] = {
        &line->command,        &line->images,      &line->files,
        &line->libraries,      &line->directories, &line->vendor_libraries,
        &line->response_files, &line->gpu_sources, &line->strings};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        string_list_free(lists[i]);
}
