/* Keeps the list of an image's symbols for a device link, and reads those of a cubin. */
#include "fatbin/format/nvidia/link_symbols.h"

#include "fatbin/format/elf_frame.h"

#include <stdlib.h>

/* Bits of a cubin symbol's st_other. */
enum {
    OTHER_KERNEL = 0x10,
    OTHER_SPACE = 0xe0,
    OTHER_SHARED = 0x40,
};

/* Names and sections may overlap, so reading all of them could take far longer than the file's size
 * suggests. */
enum {
    READS_PER_BYTE = 16
};

bool driver_defines(struct span name) {
    static const char *const prefixes[] = {"cnp", "__cuda_", "cudaGraphKernelNode"};
    return span_is(name, "vprintf") || span_is(name, "vfprintf") || span_is(name, "malloc") ||
           span_is(name, "free") || span_is(name, "__assertfail") || span_is(name, "__profile") ||
           span_is(name, "cudaGraphLaunch") || span_is(name, "cudaGraphSetConditional") ||
           span_starts_with_any(name, prefixes, COUNT_OF(prefixes));
}

static const char *keep(struct link_symbols *symbols, struct span name) {
    char *copy = strndup((const char *)name.data, name.size);
    const char *kept = copy ? string_set_add(&symbols->strings, copy) : "";
    symbols->strings.failed |= !copy;
    free(copy);
    return kept;
}

void link_symbols_add(struct link_symbols *symbols, struct link_symbol symbol, struct span name,
                      struct span user) {
    symbol.name = keep(symbols, name);
    symbol.user = user.size ? keep(symbols, user) : NULL;
    blob_append(&symbols->list, SPAN_OF(&symbol));
}

bool cubin_is_relocatable(struct span start) {
    struct cursor cursor = cursor_at(start, offsetof(Elf64_Ehdr, e_type));
    return cursor_u16(&cursor) == ET_REL;
}

struct cubin {
    struct elf_frame frame;
    struct span table, names;
    size_t symbol_count;
    /* Indexes of symbols: the function in each section, and a function that uses each symbol. */
    size_t *function_in, *user_of;
    uint64_t bytes_read;
};

static bool may_read(const struct cubin *cubin) {
    return cubin->bytes_read / READS_PER_BYTE <= cubin->frame.bytes.size;
}

static struct span contents(const struct elf_frame *frame, const Elf64_Shdr *section) {
    return span_slice(frame->bytes, section->sh_offset, section->sh_size);
}

static Elf64_Sym symbol_at(const struct cubin *cubin, size_t index) {
    Elf64_Sym symbol;
    memcpy(&symbol, cubin->table.data + index * sizeof symbol, sizeof symbol);
    return symbol;
}

static struct span name_at(struct cubin *cubin, size_t index) {
    struct span rest = span_from(cubin->names, symbol_at(cubin, index).st_name);
    struct span name = index ? span_cut(&rest, 0) : (struct span){0};
    cubin->bytes_read += name.size;
    return name;
}

static void note_users(struct cubin *cubin, const Elf64_Shdr *section) {
    struct span entries = contents(&cubin->frame, section);
    size_t step = section->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    cubin->bytes_read += entries.size;
    size_t user =
        section->sh_info < cubin->frame.section_count ? cubin->function_in[section->sh_info] : 0;
    for (size_t at = 0; user && span_holds(entries, at, step); at += step) {
        struct cursor info = cursor_at(entries, at + offsetof(Elf64_Rel, r_info));
        uint64_t used = ELF64_R_SYM(cursor_u64(&info));
        if (used < cubin->symbol_count && !cubin->user_of[used])
            cubin->user_of[used] = user;
    }
}

static void find_users(struct cubin *cubin) {
    for (size_t i = 1; i < cubin->symbol_count; i++) {
        Elf64_Sym symbol = symbol_at(cubin, i);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && !symbol.st_value && symbol.st_shndx &&
            symbol.st_shndx < cubin->frame.section_count)
            cubin->function_in[symbol.st_shndx] = i;
    }
    for (uint64_t i = 0; i < cubin->frame.section_count && may_read(cubin); i++) {
        Elf64_Shdr section = elf_frame_section_at(&cubin->frame, i);
        if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
            note_users(cubin, &section);
    }
}

/* Dynamic shared memory is an undefined symbol too, which no image defines. */
static void add_cubin_symbol(struct cubin *cubin, size_t index, struct link_symbols *symbols) {
    Elf64_Sym symbol = symbol_at(cubin, index);
    struct span name = name_at(cubin, index);
    bool is_global = ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL;
    bool is_needed = symbol.st_shndx == SHN_UNDEF;
    bool is_function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
    if (!name.size || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL ||
        (!is_function && (symbol.st_other & OTHER_SPACE) == OTHER_SHARED) ||
        (is_needed && (!is_global || driver_defines(name))))
        return;
    bool is_strong = is_global && symbol.st_shndx != SHN_COMMON;
    struct link_symbol added = {.binding = is_needed   ? BINDING_NEEDED
                                           : is_strong ? BINDING_STRONG
                                                       : BINDING_WEAK,
                                .is_kernel = is_function && (symbol.st_other & OTHER_KERNEL),
                                .is_variable = !is_function};
    link_symbols_add(symbols, added, name, name_at(cubin, is_needed ? cubin->user_of[index] : 0));
}

static void read_cubin(struct span bytes, struct link_symbols *symbols) {
    struct cubin cubin = {0};
    struct text ignored;
    text_clear(&ignored);
    if (!elf_frame_open(bytes, &cubin.frame, &ignored))
        return;
    for (uint64_t i = 0; i < cubin.frame.section_count && !cubin.table.size; i++) {
        Elf64_Shdr section = elf_frame_section_at(&cubin.frame, i);
        if (section.sh_type != SHT_SYMTAB)
            continue;
        Elf64_Shdr names = elf_frame_section_at(&cubin.frame, section.sh_link);
        cubin.table = contents(&cubin.frame, &section);
        cubin.names = contents(&cubin.frame, &names);
    }
    cubin.symbol_count = cubin.table.size / sizeof(Elf64_Sym);
    cubin.function_in = calloc(cubin.frame.section_count + cubin.symbol_count + 1, sizeof(size_t));
    if (!cubin.function_in) {
        symbols->list.failed = true;
        return;
    }
    cubin.user_of = cubin.function_in + cubin.frame.section_count;
    find_users(&cubin);
    for (size_t i = 1; i < cubin.symbol_count && may_read(&cubin); i++)
        add_cubin_symbol(&cubin, i, symbols);
    symbols->are_known = may_read(&cubin);
    free(cubin.function_in);
}

static int compare_symbols(const void *left, const void *right) {
    return strcmp(((const struct link_symbol *)left)->name,
                  ((const struct link_symbol *)right)->name);
}

static size_t count_of(const struct link_symbols *symbols) {
    return symbols->list.size / sizeof(struct link_symbol);
}

bool link_symbols_read(const struct image *image, struct link_symbols *symbols) {
    symbols->are_known = !image->compression && !image->opaque &&
                         (image->kind == IMAGE_PTX ||
                          (image->kind == IMAGE_CUBIN && cubin_is_relocatable(image->payload)));
    if (symbols->are_known)
        (image->kind == IMAGE_PTX ? link_symbols_read_ptx : read_cubin)(image->payload, symbols);
    if (count_of(symbols))
        qsort(symbols->list.data, count_of(symbols), sizeof(struct link_symbol), compare_symbols);
    return !symbols->list.failed && !symbols->strings.failed;
}

const struct link_symbol *link_symbols_definition(const struct link_symbols *symbols,
                                                  const char *name) {
    const struct link_symbol *found =
        count_of(symbols) ? bsearch(&(struct link_symbol){.name = name}, symbols->list.data,
                                    count_of(symbols), sizeof *found, compare_symbols)
                          : NULL;
    return found && found->binding != BINDING_NEEDED ? found : NULL;
}

const struct link_symbol *link_symbols_first_missing(const struct link_symbols *symbols,
                                                     enum image_kind kind) {
    const struct link_symbol *symbol = NULL;
    for (size_t i = 0; (symbol = link_symbol_at(symbols, i)); i++)
        if (link_symbol_stops_load(symbol, kind))
            break;
    return symbol;
}

void link_symbols_free(struct link_symbols *symbols) {
    blob_free(&symbols->list);
    string_set_free(&symbols->strings);
    symbols->are_known = false;
}
