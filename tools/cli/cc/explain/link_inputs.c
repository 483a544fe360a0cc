/* Finds a link's inputs as the linker would, and visits each object and shared library. */
#include "tools/cli/cc/explain/link_inputs.h"

#include "fatbin/format/image.h"
#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "util/process/search_path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* The start of the header of an archive's table of names. The size of the table follows. */
#define NAME_TABLE "//                                              "

enum {
    MAX_NAMED = 8
};

struct walk {
    link_input_fn *visit;
    void *scan;
    bool (*test)(const struct link_input *input); /* in place of `visit` */
    bool is_found, has_failed;
};

static void visit_input(struct walk *walk, const struct link_input *input) {
    if (walk->test)
        walk->is_found |= walk->test(input);
    if (walk->visit)
        walk->visit(walk->scan, input);
}

/* `thin` is the thin archive that names the file at `path`, or null. */
static void visit_member(struct walk *walk, Elf *member, const char *path, const char *thin) {
    struct string_list strings = {0};
    const Elf_Arhdr *member_header = elf_getarhdr(member);
    struct link_input input = {.path = thin ? thin : path,
                               .name = path,
                               .is_member = thin || member_header,
                               .file.elf = member};
    GElf_Ehdr header;
    if (input.is_member)
        input.name = string_list_format(&strings, "%s(%s)", input.path,
                                        member_header ? member_header->ar_name : path);
    input.file.bytes.data = (const uint8_t *)elf_rawfile(member, &input.file.bytes.size);
    if (gelf_getehdr(member, &header) &&
        elf_getshdrstrndx(member, &input.file.section_names) == 0) {
        input.kind = header.e_type == ET_REL ? INPUT_OBJECT : INPUT_SHARED_LIBRARY;
        visit_input(walk, &input);
    } else if (span_starts_with(input.file.bytes, BITCODE_MAGIC)) {
        input.kind = INPUT_BITCODE;
        input.file.elf = NULL;
        visit_input(walk, &input);
    }
    string_list_free(&strings);
}

static void visit_file(struct walk *walk, const char *path, const char *thin);

/* libelf cannot read a thin archive. Its table of names has every member's path, relative to the
 * archive, with a slash and a newline after each. */
static void visit_thin_archive(struct walk *walk, struct span bytes, const char *path) {
    struct string_list strings = {0};
    const uint8_t *header = span_find(bytes, NAME_TABLE);
    uint64_t size = 0;
    if (!header)
        return;
    struct span rest = span_from(bytes, (size_t)(header - bytes.data) + strlen(NAME_TABLE));
    span_take_number(&rest, &size);
    span_cut(&rest, '\n');
    for (rest = span_at_most(rest, size); rest.size;) {
        struct span entry = span_cut(&rest, '\n');
        const char *name = string_list_add_span(&strings, span_slice(entry, 0, entry.size - 1));
        int directory = name[0] == '/' ? 0 : (int)(path_basename(path) - path);
        visit_file(walk, string_list_format(&strings, "%.*s%s", directory, path, name), path);
    }
    string_list_free(&strings);
}

static void visit_file(struct walk *walk, const char *path, const char *thin) {
    struct mapped_file file = {0};
    int error = mapped_file_open(&file, path, false);
    /* libelf does not write to a file of the native byte order. */
    Elf *whole =
        file.bytes.size ? elf_memory((char *)(uintptr_t)file.bytes.data, file.bytes.size) : NULL;
    Elf_Cmd next = ELF_C_READ_MMAP;
    for (Elf *member; whole && !walk->is_found && (member = elf_begin(-1, next, whole));
         elf_end(member)) {
        visit_member(walk, member, path, thin);
        next = elf_next(member);
    }
    elf_end(whole);
    if (!thin && span_starts_with(file.bytes, THIN_MAGIC))
        visit_thin_archive(walk, file.bytes, path);
    if (mapped_file_has_changed(&file))
        walk->has_failed = !print_error("%s: " FILE_HAS_CHANGED, path);
    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        walk->has_failed = !cannot_read(path, error);
    mapped_file_close(&file);
}

static void add_search_path(struct string_list *directories, const char *list) {
    for (struct span rest = span_of_string(list ? list : ""); rest.size;)
        string_list_add_span(directories, span_cut(&rest, ':'));
}

/* nvcc adds the libraries of its own toolkit. */
static void add_toolkit(struct string_list *directories, const char *nvcc) {
    struct string_list programs = {0};
    char real[PATH_MAX];
    bool found = strchr(nvcc, '/') && realpath(nvcc, real);
    add_search_path(&programs, getenv("PATH"));
    for (size_t i = 0, count = programs.count; i < count && !found; i++)
        found = realpath(string_list_format(&programs, "%s/%s", programs.items[i], nvcc), real);
    if (found)
        string_list_format(directories, "%.*s../lib64", (int)(path_basename(real) - real), real);
    string_list_free(&programs);
}

static void list_directories(const struct link_line *line, struct string_list *directories) {
    string_list_add_all(directories, &line->directories);
    if (line->is_nvcc)
        add_toolkit(directories, line->command.items[line->first_argument - 1]);
    add_search_path(directories, getenv("LIBRARY_PATH"));
    add_search_path(directories, "/usr/lib/" MULTIARCH ":/usr/lib64:/usr/lib:/usr/local/lib");
}

/* Null if there is none. `name` is the value of -l. */
static const char *find_library(const struct link_line *line, const struct string_list *directories,
                                const char *name, struct string_list *strings) {
    const char *files[] = {
        name[0] == ':' ? name + 1 : string_list_format(strings, "lib%s.so", name),
        name[0] == ':' ? name + 1 : string_list_format(strings, "lib%s.a", name)};
    for (size_t i = 0; i < 2 * directories->count; i++) {
        const char *path = string_list_format(strings, "%s/%s", directories->items[i / 2],
                                              files[(i + line->prefers_archives) % 2]);
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static void walk_inputs(const struct link_line *line, struct walk *walk) {
    struct string_list directories = {0};
    struct string_list strings = {0};
    struct string_list paths = {0}; /* a build may list an archive several times */
    list_directories(line, &directories);
    for (size_t i = 0; i < line->files.count; i++)
        string_list_add_once(&paths, line->files.items[i]);
    for (size_t i = 0; i < line->libraries.count; i++) {
        const char *path = find_library(line, &directories, line->libraries.items[i], &strings);
        if (path)
            string_list_add_once(&paths, path);
    }
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < paths.count && !walk->is_found; i++)
        visit_file(walk, paths.items[i], NULL);
    string_list_free(&paths);
    string_list_free(&strings);
    string_list_free(&directories);
}

bool link_inputs_visit(const struct link_line *line, link_input_fn *visit, void *scan) {
    struct walk walk = {.visit = visit, .scan = scan};
    walk_inputs(line, &walk);
    return !walk.has_failed;
}

bool link_inputs_any(const struct link_line *line, bool (*test)(const struct link_input *input)) {
    struct walk walk = {.test = test};
    walk_inputs(line, &walk);
    return walk.is_found;
}

void print_names(const struct string_list *names, const char *if_none) {
    fputs(names->count ? "" : if_none, stderr);
    for (size_t i = 0; i < names->count && i < MAX_NAMED; i++) {
        fputs(i ? ", " : "", stderr);
        display_name(stderr, names->items[i]);
    }
    if (names->count > MAX_NAMED)
        fprintf(stderr, " and %zu more", names->count - MAX_NAMED);
}
