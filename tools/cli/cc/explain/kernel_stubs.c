/* Explains the undefined symbols that come from two defaults of nvcc 13. It makes the host stub of
 * a kernel template static, and hides kernels and device variables in their shared library. */
#include "tools/cli/cc/explain/faults.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/tally.h"
#include "tools/demangle/demangle.h"

#define STUB_OPTION "-static-global-template-stub=false"
#define VISIBILITY_OPTION "-device-entity-has-hidden-visibility=false"
/* nvcc warns in these words of a kernel template that a file launches and does not define. */
#define NVCC_WARNING "function template instantiation or specialization (\""

enum {
    MAX_SEARCHED = 64 << 10, /* of the end of the messages, which is searched once per symbol */
    MAX_EXPLAINED = 4
};

/* A symbol that an object refers to, and that the linker's messages seem to name. */
struct suspect {
    const char *symbol, *user;
    const char *owner; /* the input that registers it as a kernel or a variable, or null */
    bool is_template, is_hidden, is_defined, is_in_library;
};

struct scan {
    struct span messages;
    struct tally symbols; /* if `count` is 1, `first` is an index into `suspects` */
    struct string_list seen, strings;
    struct blob suspects;
};

static struct suspect *suspect_at(const struct scan *scan, size_t index) {
    return blob_item(&scan->suspects, index, sizeof(struct suspect));
}

static struct suspect *suspect_named(struct scan *scan, const char *symbol) {
    if (!string_list_has(&scan->seen, symbol))
        return NULL;
    const struct sum *row = or_exit(tally_find(&scan->symbols, symbol));
    return row->count ? suspect_at(scan, row->first) : NULL;
}

static bool registers_cuda(const struct link_input *input) {
    return elf_file_find_name(&input->file, CUDA_WRAPPER_SECTION);
}

/* Linkers spell template arguments and parameters in different ways, so only what comes before
 * those is compared. */
static void add_if_mentioned(struct scan *scan, const char *symbol, const char *user) {
    char name[256];
    if (demangle(symbol, name, sizeof name) == DEMANGLED_NOT)
        snprintf(name, sizeof name, "%s", symbol);
    size_t length = strcspn(name, "<(");
    bool is_template = name[length] == '<';
    name[length] = '\0';
    if (!span_find(scan->messages, symbol) && !(length && span_find(scan->messages, name)))
        return;
    struct sum *row = or_exit(tally_find(&scan->symbols, symbol));
    row->count = 1;
    row->first = scan->suspects.size / sizeof(struct suspect);
    struct suspect *suspect = or_exit(blob_add_item(&scan->suspects, sizeof *suspect));
    *suspect = (struct suspect){.symbol = row->name,
                                .user = string_list_add(&scan->strings, user),
                                .is_template = is_template};
}

static void find_suspects(void *data, const struct link_input *input) {
    struct scan *scan = data;
    struct elf_table table = elf_file_table(&input->file, SHT_SYMTAB);
    GElf_Sym symbol;
    for (size_t i = 1; input->kind == INPUT_OBJECT && elf_table_symbol(&table, i, &symbol); i++) {
        const char *name = elf_table_name(&table, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF || !name[0])
            continue;
        if (!string_list_has(&scan->seen, name)) {
            string_list_add_once(&scan->seen, name);
            add_if_mentioned(scan, name, input->name);
        }
        struct suspect *suspect =
            GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN ? suspect_named(scan, name) : NULL;
        if (suspect)
            suspect->is_hidden = true;
    }
}

/* A hidden reference cannot bind to a shared library. */
static void find_definitions(struct scan *scan, const struct link_input *input) {
    bool is_library = input->kind == INPUT_SHARED_LIBRARY;
    struct elf_table table = elf_file_table(&input->file, is_library ? SHT_DYNSYM : SHT_SYMTAB);
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++) {
        struct suspect *suspect =
            symbol.st_shndx != SHN_UNDEF && GELF_ST_BIND(symbol.st_info) != STB_LOCAL
                ? suspect_named(scan, elf_table_name(&table, symbol.st_name))
                : NULL;
        if (suspect)
            suspect->is_defined |= !is_library || !suspect->is_hidden;
    }
}

static void note_string(struct scan *scan, const struct link_input *input, const char *string) {
    bool is_library = input->kind == INPUT_SHARED_LIBRARY;
    struct suspect *suspect = string ? suspect_named(scan, string) : NULL;
    if (!suspect || suspect->owner ||
        !(is_library ? suspect->is_hidden || after_prefix(string, "_Z") : suspect->is_template))
        return;
    suspect->owner = string_list_add(&scan->strings, input->name);
    suspect->is_in_library = is_library;
}

/* A file registers each of its kernels and variables by name, so it has that string even when it
 * is stripped. Other constants may come right before it. */
static void find_owners(void *data, const struct link_input *input) {
    struct scan *scan = data;
    find_definitions(scan, input);
    if (!registers_cuda(input))
        return;
    for (Elf_Scn *next = NULL; (next = elf_nextscn(input->file.elf, next));) {
        struct elf_section section = elf_file_section(&input->file, next);
        const char *string = NULL;
        for (size_t at = 0;
             after_prefix(section.name, ".rodata") && (string = span_string(section.bytes, at));
             at = span_skip_zeros(section.bytes, at + strlen(string))) {
            note_string(scan, input, string);
            note_string(scan, input, strstr(string, "_Z"));
        }
    }
}

static void print_stub_fix(void) {
    fputs("Since CUDA 13, nvcc makes the host stub of a kernel template static, so another file "
          "cannot launch it.\nCompile both files with " STUB_OPTION " or with -rdc=true, or "
          "define the template in the file that launches it.\n",
          stderr);
}

static void print_visibility_fix(bool has_template) {
    fprintf(stderr,
            "Since CUDA 13, nvcc hides kernels and device variables from the users of a shared "
            "library.\nUse it through a host function of the library. Or compile both sides with "
            "%s" VISIBILITY_OPTION ", and link both to the shared cudart.\n",
            has_template ? STUB_OPTION " and " : "");
}

/* Returns whether there were any. */
static bool print_suspects(const struct scan *scan, bool in_library) {
    const struct suspect *suspect = NULL;
    size_t count = 0;
    bool has_template = false;
    for (size_t i = 0; (suspect = suspect_at(scan, i)); i++) {
        if (!suspect->owner || suspect->is_defined || suspect->is_in_library != in_library)
            continue;
        has_template |= suspect->is_template;
        if (count++ >= MAX_EXPLAINED)
            continue;
        fputs("fatrt: error: ", stderr);
        display_name(stderr, suspect->user);
        fputs(" uses `", stderr);
        display_symbol(stderr, suspect->symbol);
        fputs(in_library ? "`, which is hidden in " : "`, a kernel that is instantiated in ",
              stderr);
        display_name(stderr, suspect->owner);
        fputs(".\n", stderr);
    }
    if (count > MAX_EXPLAINED)
        fprintf(stderr, "The same holds for %zu more.\n", count - MAX_EXPLAINED);
    if (count && in_library)
        print_visibility_fix(has_template);
    else if (count)
        print_stub_fix();
    return count;
}

/* The objects of the sources that this command compiles are gone, but nvcc has warned of each such
 * kernel. */
static void explain_from_warning(struct span messages) {
    struct string_list strings = {0};
    const char *kernel = NULL;
    for (const uint8_t *found; !kernel && (found = span_find(messages, NVCC_WARNING));) {
        messages = span_from(messages, (size_t)(found - messages.data) + strlen(NVCC_WARNING));
        const char *name = string_list_add_span(&strings, span_trim(span_cut(&messages, '"')));
        if (span_find(messages,
                      string_list_format(&strings, "void %.*s<", (int)strcspn(name, "<"), name)) &&
            span_find(messages, "undefined"))
            kernel = name;
    }
    if (kernel) {
        print_error("the kernel `%s` is launched in a file that does not instantiate it.", kernel);
        print_stub_fix();
    }
    string_list_free(&strings);
}

void explain_kernel_stubs(const struct link_line *line, struct span messages) {
    size_t skipped = messages.size > MAX_SEARCHED ? messages.size - MAX_SEARCHED : 0;
    struct scan scan = {.messages = span_from(messages, skipped)};
    if (link_inputs_any(line, registers_cuda) && link_inputs_visit(line, find_suspects, &scan) &&
        scan.suspects.size)
        link_inputs_visit(line, find_owners, &scan);
    bool in_objects = print_suspects(&scan, false);
    if (!print_suspects(&scan, true) && !in_objects)
        explain_from_warning(messages);
    tally_free(&scan.symbols);
    string_list_free(&scan.seen);
    string_list_free(&scan.strings);
    blob_free(&scan.suspects);
}
