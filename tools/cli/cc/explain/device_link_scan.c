/* Scans a link's inputs for relocatable device code, and for the device links that cover it. */
#include "tools/cli/cc/explain/device_link_scan.h"

#include "fatbin/format/amd/bundle.h"
#include "tools/cli/cc/explain/link_inputs.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/tally.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

/* An object that was compiled with -rdc calls this, followed by its id. */
#define LINKED_BINARY "__cudaRegisterLinkedBinary_"
/* A device link defines that function for each of its objects, and refers to this symbol of
 * each. */
#define FATBIN_WRAPPER "__fatbinwrap_"
/* The id of the object in libcudadevrt.a has this between two hashes. */
#define DEVICE_RUNTIME_ID "_cuda_device_runtime_"
/* It comes with each HIP_FATBIN. */
#define HIP_HANDLE "__hip_gpubin_handle"

static const char *const prefixes[] = {LINKED_BINARY, FATBIN_WRAPPER, HIP_FATBIN, HIP_HANDLE};

/* Symbols, each with the object that has it. */
struct occurrences {
    struct string_list symbols, objects;
};

struct scan {
    struct device_code *code;
    struct span messages;
    struct string_list mentioned;
    struct string_list duplicated; /* those of them that the linker says are defined twice */
    struct occurrences definitions, references;
    struct tally defined; /* `first` is an index into `definitions` */
};

bool mentions_device_link(struct span text) {
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (span_find(text, prefixes[i]))
            return true;
    return false;
}

/* bfd, gold, and lld or mold. */
static bool ends_with_duplicate(struct span text) {
    static const char *const phrases[] = {"definition of `", "definition of '",
                                          "duplicate symbol: "};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (span_is(span_from(text, text.size - strlen(phrases[i])), phrases[i]))
            return true;
    return false;
}

static void find_mentions(struct scan *scan, const char *prefix) {
    struct string_list names = {0};
    struct span text = scan->messages;
    for (const uint8_t *start; (start = span_find(text, prefix));) {
        struct span before = span_slice(text, 0, (size_t)(start - text.data));
        struct span name = {start, 0};
        text = span_from(text, before.size);
        while (name.size < text.size && (isalnum(start[name.size]) || start[name.size] == '_'))
            name.size++;
        const char *symbol = string_list_add_span(&names, name);
        string_list_add_once(&scan->mentioned, symbol);
        if (ends_with_duplicate(before))
            string_list_add_once(&scan->duplicated, symbol);
        text = span_from(text, name.size);
    }
    string_list_free(&names);
}

static void add_occurrence(struct occurrences *all, const char *symbol, const char *object) {
    string_list_add(&all->symbols, symbol);
    string_list_add(&all->objects, object);
}

/* Each target's bitcode is in a section that is named after its entry in a bundle. */
static void add_hip_options(struct device_code *code, const struct elf_file *file) {
    for (Elf_Scn *next = NULL; (next = elf_nextscn(file->elf, next));) {
        const char *id = after_prefix(elf_file_section(file, next).name, BUNDLE_MAGIC "hip");
        const char *target = id ? strstr(id, "gfx") : NULL;
        char option[128];
        if (target && snprintf(option, sizeof option, "--offload-arch=%s", target) > 0)
            string_list_add_once(&code->hip_options, option);
    }
}

static void scan_object(void *data, const struct link_input *input) {
    struct scan *scan = data;
    struct device_code *code = scan->code;
    if (input->kind != INPUT_OBJECT)
        return;
    struct elf_table table = elf_file_table(&input->file, SHT_SYMTAB);
    GElf_Sym symbol;
    if (is_device_runtime(input))
        string_list_add_once(&code->device_runtimes, input->path);
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++) {
        const char *name = elf_table_name(&table, symbol.st_name);
        if (GELF_ST_BIND(symbol.st_info) != STB_GLOBAL || !after_prefix(name, "__") ||
            !span_starts_with_any(span_of_string(name), prefixes, COUNT_OF(prefixes)))
            continue;
        bool is_linked_binary = after_prefix(name, LINKED_BINARY);
        if (symbol.st_shndx != SHN_UNDEF) {
            struct sum *definition = or_exit(tally_find(&scan->defined, name));
            if (definition->count++ == 0)
                definition->first = scan->definitions.symbols.count;
            add_occurrence(&scan->definitions, name, input->name);
            if (is_linked_binary)
                string_list_add_once(&code->device_links, input->name);
            else if (strcmp(name, HIP_FATBIN) == 0)
                string_list_add_once(&code->hip_links_without_id, input->name);
        } else if (!is_device_runtime(input)) { /* which nvcc adds to a device link by itself */
            add_occurrence(&scan->references, name, input->name);
            if (is_linked_binary)
                string_list_add_once(&code->cuda_files, input->path);
            else if (after_prefix(name, HIP_FATBIN))
                add_hip_options(code, &input->file);
        }
    }
}

/* False for the members of an archive, which have no reliable time. One second is allowed, since
 * copying a tree writes its files in any order. */
static bool is_newer(const char *object, const char *device_link) {
    struct stat first;
    struct stat second;
    return stat(object, &first) == 0 && stat(device_link, &second) == 0 &&
           first.st_mtime > second.st_mtime + 1;
}

static void judge_reference(struct scan *scan, const char *symbol, const char *object) {
    struct device_code *code = scan->code;
    const struct sum *definition = or_exit(tally_find(&scan->defined, symbol));
    bool is_mentioned = string_list_has(&scan->mentioned, symbol);
    bool is_missing = is_mentioned && !definition->count;
    if (after_prefix(symbol, LINKED_BINARY)) {
        if (is_missing)
            string_list_add_once(&code->cuda_missing, object);
        if (definition->count &&
            is_newer(object, scan->definitions.objects.items[definition->first]))
            string_list_add_once(&code->cuda_newer, object);
    } else if (!after_prefix(symbol, FATBIN_WRAPPER)) {
        if (is_missing)
            string_list_add_once(&code->hip_missing, object);
    } else if (is_mentioned && strstr(symbol, DEVICE_RUNTIME_ID)) {
        string_list_add_once(&code->wants_device_runtime, object);
        code->has_wanted_device_runtime |= definition->count > 0;
    } else {
        code->lost_an_object |= is_missing;
    }
}

/* The linker names both files that define a symbol, in whatever language it speaks. The other one
 * may also be a temporary file of the compiler's. */
static void judge_definition(struct scan *scan, const char *symbol, const char *object) {
    const struct sum *definition = or_exit(tally_find(&scan->defined, symbol));
    if (!after_prefix(symbol, FATBIN_WRAPPER) && string_list_has(&scan->mentioned, symbol) &&
        (definition->count > 1 || string_list_has(&scan->duplicated, symbol)) &&
        span_find(scan->messages, path_basename(object)))
        string_list_add_once(after_prefix(symbol, LINKED_BINARY) ? &scan->code->cuda_twice
                                                                 : &scan->code->hip_twice,
                             object);
}

static void free_lists(struct string_list *const *lists, size_t count) {
    for (size_t i = 0; i < count; i++)
        string_list_free(lists[i]);
}

void device_code_read(struct device_code *code, const struct link_line *line,
                      struct span messages) {
    struct scan scan = {.code = code, .messages = messages};
    *code = (struct device_code){0};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        find_mentions(&scan, prefixes[i]);
    code->has_failed = !link_inputs_visit(line, scan_object, &scan);
    for (size_t i = 0; i < scan.references.symbols.count; i++)
        judge_reference(&scan, scan.references.symbols.items[i], scan.references.objects.items[i]);
    for (size_t i = 0; i < scan.definitions.symbols.count; i++)
        judge_definition(&scan, scan.definitions.symbols.items[i],
                         scan.definitions.objects.items[i]);
    code->lacks_cuda = code->cuda_missing.count || code->lost_an_object ||
                       (code->device_links.count == 0 && span_find(messages, LINKED_BINARY) &&
                        !span_find(messages, DEVICE_RUNTIME_ID));
    struct string_list *lists[] = {&scan.mentioned,           &scan.duplicated,
                                   &scan.definitions.symbols, &scan.definitions.objects,
                                   &scan.references.symbols,  &scan.references.objects};
    free_lists(lists, COUNT_OF(lists));
    tally_free(&scan.defined);
}

void device_code_free(struct device_code *code) {
    struct string_list *lists[] = {
        &code->device_links,    &code->cuda_files,          &code->cuda_missing,
        &code->cuda_newer,      &code->cuda_twice,          &code->hip_missing,
        &code->hip_twice,       &code->hip_options,         &code->wants_device_runtime,
        &code->device_runtimes, &code->hip_links_without_id};
    free_lists(lists, COUNT_OF(lists));
}
