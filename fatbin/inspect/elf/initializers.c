/* Reads a linked file's .init_array, and classifies the function in each slot. */
#include "fatbin/inspect/elf/initializers.h"

#include "fatbin/format/image.h"
#include "fatbin/inspect/elf/function_calls.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
    SLOT_SIZE = 8,
    MAX_KNOWN_NAME = 128
};

/* LTO adds a suffix to a local name. */
static const struct {
    const char *pattern;
    enum initializer_role role;
} known[] = {
    {"_ZL*__sti____cudaRegisterAll*", INITIALIZER_REGISTRATION},
    {"__cuda_module_ctor*", INITIALIZER_REGISTRATION},
    {"__hip_module_ctor*", INITIALIZER_REGISTRATION},
    {".cuda.fatbin_reg*", INITIALIZER_REGISTRATION},
    {".hip.fatbin_reg*", INITIALIZER_REGISTRATION},
    {"libcudart_static_*", INITIALIZER_CUDART},
    {"__cudart[0-9]*", INITIALIZER_CUDART},
    {"fatrt_cc_marker", INITIALIZER_MARKER},
    {"fatrt_cc_early_start", INITIALIZER_EARLY_START},
    {"fatrt_*", INITIALIZER_TOOLCHAIN},
    {"*.constructor", INITIALIZER_TOOLCHAIN}, /* of an object from `fatrt embed` */
    {"frame_dummy", INITIALIZER_TOOLCHAIN},
    {"__do_init", INITIALIZER_TOOLCHAIN},
    {"__cpu_indicator_init", INITIALIZER_TOOLCHAIN},
    {"init_have_lse_atomics", INITIALIZER_TOOLCHAIN},
    {"*san.module_ctor*", INITIALIZER_TOOLCHAIN},
    {"*_sub_I[._]000[0-9][0-9]_*", INITIALIZER_TOOLCHAIN}, /* of a priority below 100 */
    {"*_sub_I[._]00100_*", INITIALIZER_TOOLCHAIN},         /* gcov's */
};

enum initializer_role initializer_role_of(const char *name) {
    bool could_be_known = strnlen(name, MAX_KNOWN_NAME) < MAX_KNOWN_NAME;
    for (size_t i = 0; could_be_known && i < COUNT_OF(known); i++)
        if (fnmatch(known[i].pattern, name, 0) == 0)
            return known[i].role;
    return INITIALIZER_PROGRAM;
}

static void apply_relocations(const struct elf_file *file, Elf_Scn *section,
                              const struct elf_table *dynamic, struct initializers *all) {
    uint64_t table_at = elf_file_section(file, section).header.sh_offset;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela entry;
    for (int i = 0; data && i < INT32_MAX && gelf_getrela(data, i, &entry); i++) {
        struct initializer *slot = initializer_at(all, (entry.r_offset - all->address) / SLOT_SIZE);
        GElf_Sym symbol;
        if (!slot)
            continue;
        slot->relocation_at = table_at + (uint64_t)i * sizeof(Elf64_Rela);
        slot->is_symbolic = GELF_R_TYPE(entry.r_info) != all->relative_type;
        slot->function = slot->is_symbolic ? 0 : (uint64_t)entry.r_addend;
        if (slot->is_symbolic && elf_table_symbol(dynamic, GELF_R_SYM(entry.r_info), &symbol)) {
            slot->name = elf_table_name(dynamic, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
                slot->function = symbol.st_value + (uint64_t)entry.r_addend;
        }
    }
}

/* A slot holds the function's address itself (without PIE, or with RELR) unless it has a RELA
 * relocation. */
static void read_slots(const struct elf_file *file, struct initializers *all) {
    struct elf_section array = elf_file_section(file, elf_file_find_type(file, SHT_INIT_ARRAY));
    struct elf_table dynamic = elf_file_table(file, SHT_DYNSYM);
    all->address = array.header.sh_addr;
    all->offset = array.header.sh_offset;
    for (struct cursor cursor = cursor_at(array.bytes, 0); cursor_more(&cursor);) {
        struct initializer *slot = blob_add_item(&all->slots, sizeof *slot);
        if (!slot)
            return;
        *slot = (struct initializer){.name = "", .function = cursor_u64(&cursor)};
    }
    uint64_t budget = file->bytes.size; /* bounds the work if tables overlap */
    for (Elf_Scn *next = NULL; (next = elf_nextscn(file->elf, next));) {
        GElf_Shdr header = elf_file_section(file, next).header;
        if (header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC) || header.sh_size > budget)
            continue;
        budget -= header.sh_size;
        apply_relocations(file, next, &dynamic, all);
    }
}

/* The name of a function that one or more slots run. */
struct naming {
    uint64_t function;
    const char *name;
    enum initializer_role role;
};

static int compare_functions(const void *left, const void *right) {
    uint64_t first = ((const struct naming *)left)->function;
    uint64_t second = ((const struct naming *)right)->function;
    return (first > second) - (first < second);
}

/* Makes one pass over the symbols, of which there may be millions. bsearch finds the same row for
 * equal keys. */
static bool name_slots(const struct elf_table *table, struct initializers *all) {
    size_t count = all->slots.size / sizeof(struct initializer);
    struct naming *namings = calloc(count + 1, sizeof *namings);
    GElf_Sym symbol;
    if (!namings)
        return false;
    for (size_t i = 0; i < count; i++)
        namings[i].function = initializer_at(all, i)->function;
    qsort(namings, count, sizeof *namings, compare_functions);
    for (size_t i = 1; elf_table_symbol(table, i, &symbol); i++) {
        struct naming key = {.function = symbol.st_value};
        struct naming *found = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value
                                   ? bsearch(&key, namings, count, sizeof key, compare_functions)
                                   : NULL;
        if (found && found->role == INITIALIZER_PROGRAM) { /* an alias may be one that we know */
            found->name = elf_table_name(table, symbol.st_name);
            found->role = initializer_role_of(found->name);
        }
    }
    bool marked = false;
    for (size_t i = count; i-- > 0;) {
        struct initializer *slot = initializer_at(all, i);
        struct naming key = {.function = slot->function};
        const struct naming *found = bsearch(&key, namings, count, sizeof key, compare_functions);
        slot->name = found && found->name ? found->name : slot->name;
        slot->role = found ? found->role : INITIALIZER_PROGRAM;
        if (marked && slot->role == INITIALIZER_PROGRAM)
            slot->role = INITIALIZER_TOOLCHAIN;
        marked |= slot->role == INITIALIZER_MARKER;
    }
    free(namings);
    return true;
}

static bool is_registration_call(const char *name) {
    return strcmp(name, "__wrap___cudaRegisterFatBinary") == 0 ||
           strcmp(name, "__wrap___hipRegisterFatBinary") == 0 ||
           after_prefix(name, "__cudaRegisterLinkedBinary_");
}

/* An input may have lost its local symbols, and NVIDIA's static libraries have hashes for names. A
 * registration constructor is then recognized by the call that it makes. gcc's LTO merges all
 * constructors into one "_sub_I" function, which makes that call too but must not be moved. */
static bool find_unnamed_registrations(const struct elf_file *file, uint16_t machine,
                                       const struct elf_table *table, struct initializers *all) {
    struct machine_code code = machine_code_of(file, machine);
    struct blob calls = {0};
    struct initializer *slot = NULL;
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(table, i, &symbol); i++)
        if (symbol.st_value && is_registration_call(elf_table_name(table, symbol.st_name)))
            blob_append(&calls, SPAN_OF(&symbol.st_value));
    size_t count = calls.size / sizeof(uint64_t);
    if (count)
        qsort(calls.data, count, sizeof(uint64_t), compare_addresses);
    for (size_t i = 0; (slot = initializer_at(all, i)); i++)
        if (slot->role == INITIALIZER_PROGRAM && !strstr(slot->name, "_sub_I") &&
            function_calls_any(&code, slot->function, (const void *)calls.data, count))
            slot->role = INITIALIZER_REGISTRATION;
    bool complete = !calls.failed;
    blob_free(&calls);
    return complete;
}

/* A source file that has iostream's object calls its constructor and __cxa_atexit. If its
 * initializer makes no third call, itself or through the one helper of an unoptimized build, it
 * does no more. */
static void mark_if_only_iostream(const struct machine_code *code, uint64_t function,
                                  struct initializers *all) {
    struct initializer *slot = NULL;
    uint64_t helper = 0;
    size_t calls = function_count_calls(code, function, &helper);
    if (calls == 1)
        calls = function_count_calls(code, helper, &helper);
    for (size_t i = 0; calls == 2 && (slot = initializer_at(all, i)); i++)
        slot->only_starts_iostream |= slot->function == function;
}

/* The local symbols of each source file follow its STT_FILE symbol. */
static void find_iostream_initializers(const struct elf_file *file, uint16_t machine,
                                       const struct elf_table *table, struct initializers *all) {
    struct machine_code code = machine_code_of(file, machine);
    size_t budget = all->slots.size / sizeof(struct initializer);
    uint64_t function = 0;
    bool has_object = false;
    GElf_Sym symbol;
    for (size_t i = 1;
         budget && elf_table_symbol(table, i, &symbol) && GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
         i++) {
        const char *name = elf_table_name(table, symbol.st_name);
        bool starts_file = GELF_ST_TYPE(symbol.st_info) == STT_FILE;
        has_object = !starts_file && (has_object || strcmp(name, "_ZStL8__ioinit") == 0);
        function = starts_file                             ? 0
                   : after_prefix(name, "_GLOBAL__sub_I_") ? symbol.st_value
                                                           : function;
        if (has_object && function) {
            mark_if_only_iostream(&code, function, all);
            function = 0;
            budget--;
        }
    }
}

/* The wrapper that `nvcc -dlink` adds has version 2, and no constructor of its own. */
static size_t count_in_section(const struct elf_file *file, const char *name, uint32_t magic) {
    struct span bytes = elf_file_contents(file, name);
    size_t count = 0;
    for (struct cursor cursor = cursor_at(bytes, 0); cursor_more(&cursor);)
        count += cursor_u64(&cursor) == (UINT64_C(1) << 32 | magic);
    return count;
}

size_t count_wrappers(const struct elf_file *file) {
    return count_in_section(file, ".nvFatBinSegment", CUDA_WRAPPER_MAGIC) +
           count_in_section(file, ".hipFatBinSegment", HIP_WRAPPER_MAGIC);
}

static bool read_linked(const struct elf_file *file, const GElf_Ehdr *header,
                        struct initializers *all, struct text *why) {
    all->wrapper_count = count_wrappers(file);
    all->relative_type = header->e_machine == EM_X86_64    ? R_X86_64_RELATIVE
                         : header->e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE
                                                           : 0;
    if (!all->relative_type || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB)
        return refuse(why, "it is not for x86-64 or AArch64");
    struct elf_table symbols = elf_file_table(file, SHT_SYMTAB);
    all->has_symbols = symbols.data;
    if (all->has_symbols)
        read_slots(file, all);
    find_iostream_initializers(file, header->e_machine, &symbols, all);
    return (!all->slots.failed && name_slots(&symbols, all) &&
            (!initializers_count(all, INITIALIZER_MARKER) ||
             initializers_count(all, INITIALIZER_REGISTRATION) >= all->wrapper_count ||
             find_unnamed_registrations(file, header->e_machine, &symbols, all))) ||
           refuse(why, "out of memory");
}

bool initializers_read(struct span bytes, struct initializers *initializers, struct text *why) {
    struct elf_file file;
    GElf_Ehdr header;
    *initializers = (struct initializers){0};
    bool read = elf_file_open(bytes, &file, why) &&
                (gelf_getehdr(file.elf, &header) || refuse(why, "it is not an ELF file")) &&
                (header.e_type == ET_REL || read_linked(&file, &header, initializers, why));
    elf_end(file.elf);
    return read;
}

size_t initializers_count(const struct initializers *all, enum initializer_role role) {
    const struct initializer *slot = NULL;
    size_t count = 0;
    for (size_t i = 0; (slot = initializer_at(all, i)); i++)
        count += slot->role == role;
    return count;
}
