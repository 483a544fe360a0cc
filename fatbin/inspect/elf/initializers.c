/* Reads a linked file's .init_array, and classifies the function in each slot. */
#include "fatbin/inspect/elf/initializers.h"

#include "fatbin/inspect/elf/function_calls.h"
#include "util/order.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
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

static void read_slots(const struct host_file *file, struct initializers *all) {
    struct elf_section array =
        elf_file_section(&file->elf, elf_file_find_type(&file->elf, SHT_INIT_ARRAY));
    struct blob words = {0};
    all->address = array.header.sh_addr;
    all->offset = array.header.sh_offset;
    for (struct cursor cursor = cursor_at(array.bytes, 0); cursor_more(&cursor);) {
        struct host_pointer word = {.address = all->address + cursor.at, .name = ""};
        word.target = cursor_u64(&cursor);
        blob_append(&words, SPAN_OF(&word));
    }
    struct host_pointer *word = blob_item(&words, 0, sizeof *word);
    host_file_resolve(file, word, words.size / sizeof *word, sizeof *word);
    for (size_t i = 0; (word = blob_item(&words, i, sizeof *word)); i++) {
        bool is_function = !word->is_symbolic || ELF64_ST_TYPE(word->symbol.st_info) == STT_FUNC;
        struct initializer slot = {.name = word->name,
                                   .function = is_function ? word->target : 0,
                                   .relocation_at = word->relocation_at,
                                   .is_symbolic = word->is_symbolic};
        blob_append(&all->slots, SPAN_OF(&slot));
    }
    all->slots.failed |= words.failed;
    blob_free(&words);
}

/* The name of a function that one or more slots run. */
struct naming {
    uint64_t function;
    const char *name;
    enum initializer_role role;
};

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
    qsort(namings, count, sizeof *namings, compare_u64);
    for (size_t i = 1; elf_table_symbol(table, i, &symbol); i++) {
        struct naming key = {.function = symbol.st_value};
        struct naming *found = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value
                                   ? bsearch(&key, namings, count, sizeof key, compare_u64)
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
        const struct naming *found = bsearch(&key, namings, count, sizeof key, compare_u64);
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
    size_t count = sort_by_first_u64(&calls, sizeof(uint64_t));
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

static bool read_linked(const struct host_file *host, struct initializers *all, struct text *why) {
    const struct elf_file *file = &host->elf;
    uint16_t machine = host->frame.header.e_machine;
    all->wrapper_count = count_wrappers(file);
    all->relative_type = host->relative_type;
    if (!all->relative_type)
        return refuse(why, "it is not for x86-64 or AArch64");
    struct elf_table symbols = elf_file_table(file, SHT_SYMTAB);
    all->has_symbols = symbols.data;
    if (all->has_symbols)
        read_slots(host, all);
    find_iostream_initializers(file, machine, &symbols, all);
    return (!all->slots.failed && name_slots(&symbols, all) &&
            (!initializers_count(all, INITIALIZER_MARKER) ||
             initializers_count(all, INITIALIZER_REGISTRATION) >= all->wrapper_count ||
             find_unnamed_registrations(file, machine, &symbols, all))) ||
           refuse(why, "out of memory");
}

bool initializers_read(struct span bytes, struct initializers *initializers, struct text *why) {
    struct host_file file;
    *initializers = (struct initializers){0};
    bool read = host_file_open(bytes, &file, why) &&
                (host_file_is_object(&file) || read_linked(&file, initializers, why));
    host_file_close(&file);
    return read;
}

size_t initializers_count(const struct initializers *all, enum initializer_role role) {
    const struct initializer *slot = NULL;
    size_t count = 0;
    for (size_t i = 0; (slot = initializer_at(all, i)); i++)
        count += slot->role == role;
    return count;
}
