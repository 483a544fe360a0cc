/* What the objects and archives of a link say about relocatable device code. */
#include "tools/cli/cc/survey.h"

#include "fatbin/inspect/elf_file.h"
#include "fatbin/inspect/initializers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct surveyor {
    struct survey *survey;
    struct span unresolved;
    struct words defined, defined_in; /* the symbols that device links define */
    struct words wanted, wanted_from; /* those that objects want, and which object */
};

static bool is_unresolved(const struct surveyor *surveyor, const char *name) {
    return span_find(surveyor->unresolved, name);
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

static void survey_object(struct surveyor *surveyor, const struct elf_file *file, const char *path,
                          const char *object) {
    struct survey *survey = surveyor->survey;
    struct elf_table table = elf_file_table(file, SHT_SYMTAB);
    GElf_Sym symbol;
    if (elf_file_find_name(file, OFFLOADING_SECTION))
        words_add_once(&survey->offloading, object);
    if (has_nvcc_code_for_lto(file))
        words_add_once(&survey->host_lto, object);
    else if (has_unnamed_registration(file, &table))
        words_add_once(&survey->stripped, object);
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++) {
        const char *name = elf_table_name(&table, symbol.st_name);
        bool wanted = symbol.st_shndx == SHN_UNDEF;
        if (after_prefix(name, LINKED_BINARY) && !wanted) {
            words_add(&surveyor->defined, name);
            words_add(&surveyor->defined_in, object);
            words_add_once(&survey->device_links, object);
        } else if (after_prefix(name, LINKED_BINARY)) {
            words_add_once(&survey->cuda_files, path);
            words_add(&surveyor->wanted, name);
            words_add(&surveyor->wanted_from, object);
        } else if (wanted && after_prefix(name, HIP_FATBIN) && is_unresolved(surveyor, name)) {
            words_add_once(&survey->hip_missing, object);
        } else if (wanted && after_prefix(name, FATBIN_WRAPPER)) {
            survey->lost_an_object |= is_unresolved(surveyor, name);
        }
    }
}

static void survey_member(struct surveyor *surveyor, Elf *member, const char *path) {
    struct words name = {0};
    struct elf_file file = {.elf = member};
    GElf_Ehdr header;
    const Elf_Arhdr *place = elf_getarhdr(member);
    file.bytes.data = (const uint8_t *)elf_rawfile(member, &file.bytes.size);
    if (gelf_getehdr(member, &header) && header.e_type == ET_REL &&
        elf_getshdrstrndx(member, &file.section_names) == 0)
        survey_object(surveyor, &file, path,
                      place ? words_format(&name, "%s(%s)", path, place->ar_name) : path);
    words_free(&name);
}

/* False if there is no such file. */
static bool survey_file(struct surveyor *surveyor, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    Elf *whole = elf_begin(file, ELF_C_READ_MMAP, NULL);
    Elf_Cmd next = ELF_C_READ_MMAP;
    for (Elf *member; whole && (member = elf_begin(file, next, whole)); elf_end(member)) {
        survey_member(surveyor, member, path);
        next = elf_next(member);
    }
    elf_end(whole);
    close(file);
    return true;
}

/* nvcc adds its device runtime to a device link by itself. */
static void survey_library(struct surveyor *surveyor, const struct words *folders,
                           const char *name) {
    struct words paths = {0};
    bool found = is_one_of(name, "cudadevrt");
    for (size_t i = 0; i < folders->count && !found; i++)
        found = survey_file(
            surveyor, name[0] == ':' ? words_format(&paths, "%s/%s", folders->items[i], name + 1)
                                     : words_format(&paths, "%s/lib%s.a", folders->items[i], name));
    words_free(&paths);
}

/* False for the members of an archive, which keep no time. A copy writes its files within a second
 * of each other, in any order. */
static bool is_newer(const char *object, const char *device_link) {
    struct stat first;
    struct stat second;
    return stat(object, &first) == 0 && stat(device_link, &second) == 0 &&
           first.st_mtime > second.st_mtime + 1;
}

void survey_take(struct survey *survey, const struct link_line *line, struct span unresolved) {
    struct surveyor surveyor = {.survey = survey, .unresolved = unresolved};
    *survey = (struct survey){0};
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < line->files.count; i++)
        survey_file(&surveyor, line->files.items[i]);
    for (size_t i = 0; i < line->libraries.count; i++)
        survey_library(&surveyor, &line->folders, line->libraries.items[i]);
    for (size_t i = 0; i < surveyor.wanted.count; i++) {
        const char *object = surveyor.wanted_from.items[i];
        size_t found = words_find(&surveyor.defined, surveyor.wanted.items[i]);
        if (found < surveyor.defined.count && is_newer(object, surveyor.defined_in.items[found]))
            words_add_once(&survey->cuda_newer, object);
        if (found == surveyor.defined.count && is_unresolved(&surveyor, surveyor.wanted.items[i]))
            words_add_once(&survey->cuda_missing, object);
    }
    words_free(&surveyor.defined_in);
    words_free(&surveyor.defined);
    words_free(&surveyor.wanted);
    words_free(&surveyor.wanted_from);
}

void survey_free(struct survey *survey) {
    words_free(&survey->device_links);
    words_free(&survey->cuda_files);
    words_free(&survey->cuda_missing);
    words_free(&survey->cuda_newer);
    words_free(&survey->hip_missing);
    words_free(&survey->offloading);
    words_free(&survey->stripped);
    words_free(&survey->host_lto);
}
