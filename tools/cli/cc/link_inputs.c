/* Scans a link's objects and archives for relocatable device code and device links. */
#include "tools/cli/cc/link_inputs.h"

#include "fatbin/inspect/elf/elf_file.h"
#include "fatbin/inspect/elf/initializers.h"
#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/tally.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

struct link_scan {
    struct link_inputs *inputs;
    struct string_list unresolved;
    struct tally defined; /* the symbols that device links define; `first` indexes the next */
    struct string_list defined_in;
    struct string_list wanted, wanted_from; /* those that objects refer to, and from which object */
};

static void find_unresolved(struct link_scan *scan, struct span text, const char *prefix) {
    struct string_list names = {0};
    for (const uint8_t *start; (start = span_find(text, prefix));) {
        struct span name = {start, 0};
        text = span_from(text, (size_t)(start - text.data));
        while (name.size < text.size && (isalnum(start[name.size]) || start[name.size] == '_'))
            name.size++;
        string_list_add_once(&scan->unresolved, string_list_add_span(&names, name));
        text = span_from(text, name.size);
    }
    string_list_free(&names);
}

static bool is_unresolved(const struct link_scan *scan, const char *name) {
    return string_list_has(&scan->unresolved, name);
}

static bool has_nvcc_code_for_lto(const struct elf_file *file) {
    for (Elf_Scn *next = NULL; (next = elf_nextscn(file->elf, next));) {
        const char *name = after_prefix(elf_file_section(file, next).name, ".gnu.lto_");
        if (name && strstr(name, "__sti____cudaRegisterAll"))
            return true;
    }
    return false;
}

static bool has_unnamed_registration(const struct elf_file *file, const struct elf_table *table) {
    GElf_Sym symbol;
    if (!elf_file_find_type(file, SHT_INIT_ARRAY) ||
        !(elf_file_find_name(file, ".nvFatBinSegment") ||
          elf_file_find_name(file, ".hipFatBinSegment")))
        return false;
    for (size_t i = 1; elf_table_symbol(table, i, &symbol); i++)
        if (initializer_role_of(elf_table_name(table, symbol.st_name)) == INITIALIZER_REGISTRATION)
            return false;
    return true;
}

static void scan_object(struct link_scan *scan, const struct elf_file *file, const char *path,
                        const char *object) {
    struct link_inputs *inputs = scan->inputs;
    struct elf_table table = elf_file_table(file, SHT_SYMTAB);
    GElf_Sym symbol;
    if (elf_file_find_name(file, OFFLOADING_SECTION))
        string_list_add_once(&inputs->offloading, object);
    if (has_nvcc_code_for_lto(file))
        string_list_add_once(&inputs->host_lto, object);
    else if (has_unnamed_registration(file, &table))
        string_list_add_once(&inputs->stripped, object);
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++) {
        const char *name = elf_table_name(&table, symbol.st_name);
        bool wanted = symbol.st_shndx == SHN_UNDEF;
        if (after_prefix(name, LINKED_BINARY) && !wanted) {
            struct sum *definition = or_exit(tally_find(&scan->defined, name));
            definition->first = scan->defined_in.count;
            definition->count++;
            string_list_add(&scan->defined_in, object);
            string_list_add_once(&inputs->device_links, object);
        } else if (after_prefix(name, LINKED_BINARY)) {
            string_list_add_once(&inputs->cuda_files, path);
            string_list_add(&scan->wanted, name);
            string_list_add(&scan->wanted_from, object);
        } else if (wanted && after_prefix(name, HIP_FATBIN) && is_unresolved(scan, name)) {
            string_list_add_once(&inputs->hip_missing, object);
        } else if (wanted && after_prefix(name, FATBIN_WRAPPER)) {
            inputs->lost_an_object |= is_unresolved(scan, name);
        }
    }
}

static void scan_member(struct link_scan *scan, Elf *member, const char *path) {
    struct string_list name = {0};
    struct elf_file file = {.elf = member};
    GElf_Ehdr header;
    const Elf_Arhdr *member_header = elf_getarhdr(member);
    file.bytes.data = (const uint8_t *)elf_rawfile(member, &file.bytes.size);
    if (gelf_getehdr(member, &header) && header.e_type == ET_REL &&
        elf_getshdrstrndx(member, &file.section_names) == 0)
        scan_object(scan, &file, path,
                    member_header
                        ? string_list_format(&name, "%s(%s)", path, member_header->ar_name)
                        : path);
    string_list_free(&name);
}

/* False if there is no such file. */
static bool scan_file(struct link_scan *scan, const char *path) {
    struct mapped_file file = {0};
    int error = mapped_file_open(&file, path, false);
    /* libelf does not write to a file of the native byte order. */
    Elf *whole =
        file.bytes.size ? elf_memory((char *)(uintptr_t)file.bytes.data, file.bytes.size) : NULL;
    Elf_Cmd next = ELF_C_READ_MMAP;
    for (Elf *member; whole && (member = elf_begin(-1, next, whole)); elf_end(member)) {
        scan_member(scan, member, path);
        next = elf_next(member);
    }
    elf_end(whole);
    if (mapped_file_has_changed(&file))
        scan->inputs->has_failed = !print_error("%s: " FILE_HAS_CHANGED, path);
    if (error == EMFILE || error == ENFILE || error == ENOMEM)
        scan->inputs->has_failed = !cannot_read(path, error);
    mapped_file_close(&file);
    return !error;
}

/* nvcc adds its device runtime to a device link by itself. */
static void scan_library(struct link_scan *scan, const struct string_list *directories,
                         const char *name) {
    struct string_list paths = {0};
    bool found = is_one_of(name, "cudadevrt");
    for (size_t i = 0; i < directories->count && !found; i++)
        found = scan_file(
            scan, name[0] == ':'
                      ? string_list_format(&paths, "%s/%s", directories->items[i], name + 1)
                      : string_list_format(&paths, "%s/lib%s.a", directories->items[i], name));
    string_list_free(&paths);
}

/* False for the members of an archive, which have no reliable time. One second is allowed, since
 * copying a tree writes its files in any order. */
static bool is_newer(const char *object, const char *device_link) {
    struct stat first;
    struct stat second;
    return stat(object, &first) == 0 && stat(device_link, &second) == 0 &&
           first.st_mtime > second.st_mtime + 1;
}

void link_inputs_read(struct link_inputs *inputs, const struct link_line *line,
                      struct span unresolved) {
    struct link_scan scan = {.inputs = inputs};
    *inputs = (struct link_inputs){0};
    find_unresolved(&scan, unresolved, LINKED_BINARY);
    find_unresolved(&scan, unresolved, FATBIN_WRAPPER);
    find_unresolved(&scan, unresolved, HIP_FATBIN);
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < line->files.count; i++)
        scan_file(&scan, line->files.items[i]);
    for (size_t i = 0; i < line->libraries.count; i++)
        scan_library(&scan, &line->directories, line->libraries.items[i]);
    for (size_t i = 0; i < scan.wanted.count; i++) {
        const char *object = scan.wanted_from.items[i];
        const struct sum *definition = or_exit(tally_find(&scan.defined, scan.wanted.items[i]));
        if (definition->count && is_newer(object, scan.defined_in.items[definition->first]))
            string_list_add_once(&inputs->cuda_newer, object);
        if (!definition->count && is_unresolved(&scan, scan.wanted.items[i]))
            string_list_add_once(&inputs->cuda_missing, object);
    }
    string_list_free(&scan.defined_in);
    tally_free(&scan.defined);
    string_list_free(&scan.unresolved);
    string_list_free(&scan.wanted);
    string_list_free(&scan.wanted_from);
}

void link_inputs_free(struct link_inputs *inputs) {
    string_list_free(&inputs->device_links);
    string_list_free(&inputs->cuda_files);
    string_list_free(&inputs->cuda_missing);
    string_list_free(&inputs->cuda_newer);
    string_list_free(&inputs->hip_missing);
    string_list_free(&inputs->offloading);
    string_list_free(&inputs->stripped);
    string_list_free(&inputs->host_lto);
}
