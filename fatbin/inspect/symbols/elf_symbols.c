/* Reads the symbols of cubins, code objects and host shared objects with libelf. */
#include "fatbin/inspect/symbols/elf_symbols.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/image_abi.h"
#include "fatbin/format/nvidia/cubin.h"

#include <stdlib.h>

/* A variable that the compiler adds to a tile cubin. */
#define TILE_METADATA "___NV_TILE_LAUNCH_META_DATA___"

enum {
    CUBIN_SYMBOL_IS_KERNEL = 0x10, /* in st_other */
    CUBIN_SYMBOL_IS_MANAGED = 0x4,
    CUBIN_RELOCATABLE_OBJECT = 13 /* in place of STT_OBJECT */
};

typedef bool symbol_visitor(const struct elf_symbol *symbol, struct symbols *symbols,
                            struct text *why);

static bool visit_defined_symbols(const struct elf_file *file, uint32_t table_type,
                                  symbol_visitor *visit, struct symbols *symbols,
                                  struct text *why) {
    Elf_Scn *table = elf_file_find_type(file, table_type);
    Elf_Scn *indexes = table_type == SHT_SYMTAB ? elf_file_find_type(file, SHT_SYMTAB_SHNDX) : NULL;
    Elf_Data *data = table ? elf_getdata(table, NULL) : NULL;
    Elf_Data *index_data = indexes ? elf_getdata(indexes, NULL) : NULL;
    if (!data)
        return refuse(why, "it has no readable symbol table");
    size_t strings = elf_file_section(file, table).header.sh_link;
    struct elf_symbol symbol;
    Elf32_Word large_index = 0;
    for (int i = 1; gelf_getsymshndx(data, index_data, i, &symbol.entry, &large_index); i++) {
        uint16_t index = symbol.entry.st_shndx;
        if (index == SHN_UNDEF || index == SHN_ABS)
            continue;
        symbol.name = elf_strptr(file->elf, strings, symbol.entry.st_name);
        if (!symbol.name)
            return refuse(why, "the name of symbol %d lies outside the string table", i);
        symbol.section = elf_file_section(
            file, elf_getscn(file->elf, index == SHN_XINDEX ? large_index : index));
        if (!visit(&symbol, symbols, why))
            return false;
    }
    return symbols_finish(symbols, why);
}

static bool add_kernel(struct symbols *symbols, struct span name, uint64_t size, bool params_known,
                       struct text *why) {
    struct symbol *kernel = symbol_add(&symbols->kernels, name, why);
    if (kernel) {
        kernel->size = size;
        kernel->params_known = params_known;
    }
    return kernel;
}

static bool add_variable(struct symbols *symbols, const struct elf_symbol *symbol,
                         struct text *why) {
    struct symbol *variable = symbol_add(&symbols->variables, span_of_string(symbol->name), why);
    bool constant = after_prefix(symbol->section.name, ".nv.constant") ||
                    after_prefix(symbol->section.name, ".rodata");
    bool managed = after_prefix(symbol->section.name, ".nv.global") &&
                   (symbol->entry.st_other & CUBIN_SYMBOL_IS_MANAGED);
    if (variable) {
        variable->size = symbol->entry.st_size;
        variable->kind = managed    ? FATRT_SYMBOL_MANAGED
                         : constant ? FATRT_SYMBOL_CONSTANT
                                    : FATRT_SYMBOL_GLOBAL;
    }
    return variable;
}

bool visit_cubin_symbol(const struct elf_symbol *symbol, struct symbols *symbols,
                        struct text *why) {
    unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
    const char *section = symbol->section.name;
    if (type == STT_FUNC && (symbol->entry.st_other & CUBIN_SYMBOL_IS_KERNEL))
        return add_kernel(symbols, span_of_string(symbol->name), symbol->entry.st_size, true, why);
    if ((type == STT_OBJECT || type == CUBIN_RELOCATABLE_OBJECT) &&
        (after_prefix(section, ".nv.global") || strcmp(section, ".nv.constant3") == 0) &&
        !after_prefix(symbol->name, TILE_METADATA))
        return add_variable(symbols, symbol, why);
    return true;
}

/* The records come in any order, each with its parameter's position. */
void read_cubin_params(struct span info, struct symbol *kernel) {
    struct cursor cursor = cursor_at(info, 0);
    size_t count = 0;
    for (struct cubin_attribute attribute; cubin_next_attribute(&cursor, &attribute);) {
        struct cubin_param param;
        if (!cubin_read_param(&attribute, &param))
            continue;
        size_t at = 4 * (size_t)param.ordinal;
        if (at > info.size) { /* more parameters than there can be records */
            cursor.overrun = true;
            break;
        }
        if (kernel->params.size < at + 4)
            blob_append_zeros(&kernel->params, at + 4 - kernel->params.size);
        blob_patch_uint(&kernel->params, at, param.size, 4);
        count += !param.is_cut_short;
    }
    kernel->params_known = !cursor.overrun && kernel->params.size == 4 * count;
}

bool symbols_read_cubin(struct span bytes, struct symbols *symbols, struct text *why) {
    struct elf_file file;
    bool read = elf_file_open(bytes, &file, why) &&
                visit_defined_symbols(&file, SHT_SYMTAB, visit_cubin_symbol, symbols, why);
    for (Elf_Scn *next = NULL; read && (next = elf_nextscn(file.elf, next));) {
        struct elf_section section = elf_file_section(&file, next);
        const char *name = after_prefix(section.name, ".nv.info.");
        struct symbol *kernel = name ? symbol_find(&symbols->kernels, name) : NULL;
        if (kernel)
            read_cubin_params(section.bytes, kernel);
    }
    elf_end(file.elf);
    return read && symbols_finish(symbols, why);
}

/* What comes before `suffix` in `name`; empty if it does not end so. */
static struct span before(const char *name, const char *suffix) {
    struct span whole = span_of_string(name);
    struct span start = span_slice(whole, 0, whole.size - strlen(suffix));
    return span_is(span_from(whole, start.size), suffix) ? start : (struct span){0};
}

static bool visit_code_object_symbol(const struct elf_symbol *symbol, struct symbols *symbols,
                                     struct text *why) {
    struct span kernel = before(symbol->name, ".kd");
    if (GELF_ST_TYPE(symbol->entry.st_info) != STT_OBJECT ||
        after_prefix(symbol->name, "__hip_cuid_") || after_prefix(symbol->name, "__oclc_") ||
        before(symbol->name, ".managed").size)
        return true;
    return kernel.size ? add_kernel(symbols, kernel, 0, false, why)
                       : add_variable(symbols, symbol, why);
}

static struct symbol *find_span(const struct symbol_list *list, struct span name) {
    char *copy = name.size ? strndup((const char *)name.data, name.size) : NULL;
    struct symbol *found = copy ? symbol_find(list, copy) : NULL;
    free(copy);
    return found;
}

/* A managed variable's symbol NAME is only a pointer to NAME.managed. A kernel's symbol NAME is its
 * code. */
static bool visit_for_sizes(const struct elf_symbol *symbol, struct symbols *symbols,
                            struct text *why) {
    (void)why;
    struct symbol *variable = find_span(&symbols->variables, before(symbol->name, ".managed"));
    struct symbol *kernel = symbol_find(&symbols->kernels, symbol->name);
    if (variable) {
        variable->size = symbol->entry.st_size;
        variable->kind = FATRT_SYMBOL_MANAGED;
    }
    if (kernel)
        kernel->size = symbol->entry.st_size;
    return true;
}

/* The metadata tells pointers from values, but not integers from floats. */
static void read_code_object_params(const struct kernel_reader *reader, struct symbol *kernel) {
    struct blob *kinds = &kernel->param_kinds;
    kernel->params_known = code_object_params(reader, &kernel->params, kinds);
    for (size_t i = 0; i < kinds->size; i++)
        kinds->data[i] = kinds->data[i] ? PARAM_POINTER : PARAM_UNKNOWN;
}

bool symbols_read_code_object(struct span bytes, struct symbols *symbols, struct text *why) {
    struct elf_file file;
    bool read = elf_file_open(bytes, &file, why);
    uint32_t table = read && elf_file_find_type(&file, SHT_DYNSYM) ? SHT_DYNSYM : SHT_SYMTAB;
    read = read && visit_defined_symbols(&file, table, visit_code_object_symbol, symbols, why) &&
           visit_defined_symbols(&file, table, visit_for_sizes, symbols, why);
    struct kernel_reader reader = code_object_kernels(bytes);
    for (struct span name; read && code_object_next_kernel(&reader, &name);) {
        struct symbol *kernel = find_span(&symbols->kernels, name);
        if (kernel && !kernel->params_known && !kernel->params.size)
            read_code_object_params(&reader, kernel);
    }
    elf_end(file.elf);
    return read && symbols_finish(symbols, why);
}

static bool visit_host_symbol(const struct elf_symbol *symbol, struct symbols *symbols,
                              struct text *why) {
    unsigned type = GELF_ST_TYPE(symbol->entry.st_info);
    const char *kernel = after_prefix(symbol->name, HOST_KERNEL_PREFIX);
    if (kernel && (type == STT_FUNC || type == STT_GNU_IFUNC))
        return add_kernel(symbols, span_of_string(kernel), symbol->entry.st_size, false, why);
    /* Names that start with two underscores are the toolchain's, such as a sanitizer's. */
    if (type == STT_OBJECT && !after_prefix(symbol->name, HOST_PARAMS_PREFIX) &&
        !after_prefix(symbol->name, "__"))
        return add_variable(symbols, symbol, why);
    return true;
}

static bool visit_host_params(const struct elf_symbol *symbol, struct symbols *symbols,
                              struct text *why) {
    const char *name = after_prefix(symbol->name, HOST_PARAMS_PREFIX);
    if (!name)
        return true;
    struct symbol *kernel = symbol_find(&symbols->kernels, name);
    if (!kernel)
        return refuse(why, "it has FATRT_HOST_PARAMS for %s, but no such kernel", name);
    const struct elf_section *section = &symbol->section;
    struct span table = span_slice(section->bytes, symbol->entry.st_value - section->header.sh_addr,
                                   symbol->entry.st_size);
    struct cursor cursor =
        cursor_at(section->header.sh_type == SHT_NOBITS ? (struct span){0} : table, 0);
    for (uint32_t size; (size = cursor_u32(&cursor));)
        blob_append_uint(&kernel->params, size, 4);
    kernel->params_known = true;
    return true;
}

bool symbols_read_host(struct span bytes, struct symbols *symbols, struct text *why) {
    struct elf_file file;
    bool read = elf_file_open(bytes, &file, why) &&
                visit_defined_symbols(&file, SHT_DYNSYM, visit_host_symbol, symbols, why) &&
                visit_defined_symbols(&file, SHT_DYNSYM, visit_host_params, symbols, why);
    elf_end(file.elf);
    return read;
}
