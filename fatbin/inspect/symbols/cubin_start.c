/* Reads the symbols of a compressed cubin from its first sections, which are about a sixth of it.
 *
 * The section table is at the end, so it cannot be used. But ptxas and nvlink write the section
 * names, the symbol names, the symbols, .debug_frame, the notes and the .nv.info records in that
 * order, and each shows where it ends. The result counts only if all of them are found, and if the
 * records of each kernel's parameters name it and agree on their size. */
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/symbols/elf_symbols.h"

#include <stdlib.h>

#define FIRST_NAME "\0.shstrtab"
#define FRAME_NAME "\0.debug_frame"
#define NOTE_OWNER "NVIDIA Corp"
#define FRAME_MARK UINT32_MAX /* starts each record of .debug_frame, which is 64-bit DWARF */
#define CALL_GRAPH_START UINT64_C(0xffffffff00000000)

enum {
    MIN_CUBIN_SIZE = 128 << 10, /* zstd decompresses this much at a time */
    FRAME_SECTION = 4,          /* the index of .debug_frame */
    MAX_RECORD_FORMAT = 4,
    INFO_PARAM_BANK = 0x0a
};

struct cubin_start {
    struct decompressor *decompressor;
    const struct image *image;
    struct cursor cursor; /* its bytes grow on demand */
    struct span names, table;
};

/* What a kernel's records say of its parameters. The two parts come in either order. */
struct param_records {
    struct symbol *kernel; /* that the record of the bank names */
    uint64_t bank_size;
    uint64_t start, end; /* of the run of records for its parameters */
    uint64_t total_size; /* according to those */
};

/* The next bytes, or none if the cubin ends first. */
static struct span peek(struct cubin_start *cubin, uint64_t size) {
    struct cursor *cursor = &cubin->cursor;
    if (!cursor->overrun && !span_holds(cursor->bytes, cursor->at, size))
        cursor->overrun =
            size > cubin->image->size ||
            !decompress_start(cubin->decompressor, cubin->image, cursor->at + size, &cursor->bytes);
    return cursor->overrun ? (struct span){0} : span_slice(cursor->bytes, cursor->at, size);
}

static struct span take(struct cubin_start *cubin, uint64_t size) {
    peek(cubin, size);
    return cursor_take(&cubin->cursor, size);
}

static uint64_t peek_uint(struct cubin_start *cubin, uint64_t offset, size_t width) {
    struct cursor field = cursor_at(peek(cubin, offset + width), offset);
    return cursor_uint(&field, width);
}

static void align(struct cubin_start *cubin, uint64_t multiple) {
    take(cubin, round_up(cubin->cursor.at, multiple) - cubin->cursor.at);
}

static struct span since(const struct cubin_start *cubin, uint64_t start) {
    return span_slice(cubin->cursor.bytes, start, cubin->cursor.at - start);
}

/* Moves past the next place that has these bytes. */
static void skip_past(struct cubin_start *cubin, struct span mark) {
    struct cursor *cursor = &cubin->cursor;
    for (const uint8_t *found = NULL; !found && peek(cubin, mark.size).size;) {
        struct span rest = span_from(cursor->bytes, cursor->at);
        found = memmem(rest.data, rest.size, mark.data, mark.size);
        cursor_take(cursor,
                    found ? (size_t)(found - rest.data) + mark.size : rest.size - mark.size + 1);
    }
}

/* The string tables have gaps of zeros. The symbols start with one that is all zeros too, but the
 * next starts with a name's offset, which no text reads as. */
static bool find_table(struct cubin_start *cubin) {
    static const Elf64_Sym null_symbol;
    struct cursor *cursor = &cubin->cursor;
    if (!span_equals(take(cubin, sizeof FIRST_NAME), SPAN_OF(&FIRST_NAME)))
        return false;
    do {
        skip_past(cubin, SPAN_OF(&null_symbol));
        align(cubin, 8);
        while (peek_uint(cubin, 0, 8) == 0 && !cursor->overrun)
            take(cubin, 8);
    } while (!cursor->overrun && (!peek_uint(cubin, 0, 4) || peek_uint(cubin, 0, 4) >= cursor->at));
    uint64_t table_at = cursor->at - sizeof null_symbol;
    if (cursor->overrun || !span_is_zero(since(cubin, table_at)))
        return false;
    while (peek_uint(cubin, 0, 4) < table_at && !cursor->overrun)
        take(cubin, sizeof null_symbol);
    cubin->names = span_slice(cursor->bytes, 0, table_at + 1);
    cubin->table = since(cubin, table_at);
    return peek_uint(cubin, 0, 4) == FRAME_MARK;
}

/* Its name is null past the last, and if it does not start where a string does. */
static struct elf_symbol symbol_at(const struct cubin_start *cubin, uint64_t index) {
    struct elf_symbol symbol = {0};
    struct span entry = span_slice(cubin->table, index * sizeof symbol.entry, sizeof symbol.entry);
    if (entry.size)
        memcpy(&symbol.entry, entry.data, entry.size);
    struct span name = span_from(cubin->names, symbol.entry.st_name - UINT64_C(1));
    symbol.name = name.size > 1 && name.data[0] == 0 ? (const char *)name.data + 1 : NULL;
    return symbol;
}

static size_t symbol_count(const struct cubin_start *cubin) {
    return cubin->table.size / sizeof(Elf64_Sym);
}

/* Nothing marks where the symbols' names start. That follows from one whose name is known. */
static bool find_names(struct cubin_start *cubin) {
    const uint8_t *last = NULL;
    for (struct span rest = cubin->names; rest.size;) {
        const uint8_t *found = memmem(rest.data, rest.size, FRAME_NAME, sizeof FRAME_NAME);
        last = found ? found : last;
        rest = span_from(rest, found ? (size_t)(found - rest.data) + 1 : rest.size);
    }
    for (size_t i = 1; last && i < symbol_count(cubin); i++) {
        GElf_Sym entry = symbol_at(cubin, i).entry;
        if (entry.st_shndx == FRAME_SECTION && GELF_ST_TYPE(entry.st_info) == STT_SECTION) {
            cubin->names =
                span_from(cubin->names, (size_t)(last + 1 - cubin->names.data) - entry.st_name);
            return true;
        }
    }
    return false;
}

/* A section is known by its own symbol. */
static bool add_symbols(const struct cubin_start *cubin, uint16_t section_count,
                        struct symbols *symbols) {
    const char **sections = (const char **)calloc(section_count, sizeof *sections);
    struct text ignored;
    text_clear(&ignored);
    bool is_read = sections;
    for (size_t i = 1; is_read && i < symbol_count(cubin); i++) {
        struct elf_symbol symbol = symbol_at(cubin, i);
        uint16_t index = symbol.entry.st_shndx;
        is_read = index == SHN_UNDEF || index == SHN_ABS || (symbol.name && index < section_count);
        if (index < section_count && GELF_ST_TYPE(symbol.entry.st_info) == STT_SECTION)
            sections[index] = symbol.name;
    }
    for (size_t i = 1; is_read && i < symbol_count(cubin); i++) {
        struct elf_symbol symbol = symbol_at(cubin, i);
        uint16_t index = symbol.entry.st_shndx;
        if (index == SHN_UNDEF || index == SHN_ABS ||
            GELF_ST_TYPE(symbol.entry.st_info) == STT_NOTYPE)
            continue;
        symbol.section.name = sections[index];
        is_read = symbol.section.name && visit_cubin_symbol(&symbol, symbols, &ignored);
    }
    free((void *)sections);
    return is_read && symbols_finish(symbols, &ignored);
}

static void skip_frames_and_notes(struct cubin_start *cubin) {
    while (peek_uint(cubin, 0, 4) == FRAME_MARK) {
        uint64_t size = peek_uint(cubin, 4, 8);
        take(cubin, 12);
        take(cubin, size);
    }
    align(cubin, 4);
    while (span_equals(
        span_from(peek(cubin, sizeof(Elf64_Nhdr) + sizeof NOTE_OWNER), sizeof(Elf64_Nhdr)),
        SPAN_OF(&NOTE_OWNER)))
        take(cubin, sizeof(Elf64_Nhdr) + sizeof NOTE_OWNER + round_up(peek_uint(cubin, 4, 4), 4));
}

static bool take_record(struct cubin_start *cubin, struct cubin_attribute *record) {
    uint64_t header = peek_uint(cubin, 0, 4);
    uint64_t format = header & 255;
    peek(cubin, 4 + (format == MAX_RECORD_FORMAT ? header >> 16 : 0));
    return format && format <= MAX_RECORD_FORMAT && cubin_next_attribute(&cubin->cursor, record);
}

/* The record has the symbol of the kernel's constant bank, and the parameters' offset and size. */
static bool read_bank(const struct cubin_start *cubin, const struct cubin_attribute *record,
                      const struct symbol_list *kernels, struct param_records *params) {
    struct cursor fields = cursor_at(record->data, 0);
    const char *bank = symbol_at(cubin, cursor_u32(&fields)).name;
    const char *name = bank ? after_prefix(bank, ".nv.constant0.") : NULL;
    cursor_u16(&fields);
    params->bank_size = cursor_u16(&fields);
    params->kernel = name ? symbol_find(kernels, name) : NULL;
    return !fields.overrun && params->kernel && !params->kernel->params.size;
}

static bool is_complete(const struct param_records *params, uint64_t at) {
    return params->kernel && params->end && params->end != at;
}

/* Takes the record that starts at `at`, and ends at the cursor. */
static bool add_record(const struct cubin_start *cubin, const struct cubin_attribute *record,
                       uint64_t at, const struct symbol_list *kernels,
                       struct param_records *params) {
    struct cubin_param param;
    if (record->id == INFO_PARAM_BANK)
        return !params->kernel && read_bank(cubin, record, kernels, params);
    if (!cubin_read_param(record, &param))
        return true;
    if (params->end && params->end != at)
        return false;
    params->start = params->end ? params->start : at;
    params->end = cubin->cursor.at;
    if (param.offset + param.size > params->total_size)
        params->total_size = param.offset + param.size;
    return true;
}

/* A kernel without parameters has no such records, so it is known only once they have all been
 * read, which the start of .nv.callgraph shows. At least one kernel must have them, since they
 * confirm the symbols. */
static bool read_params(struct cubin_start *cubin, const struct symbol_list *kernels) {
    struct param_records params = {0};
    for (size_t left = kernels->count; left;) {
        uint64_t at = cubin->cursor.at;
        struct cubin_attribute record;
        if (!take_record(cubin, &record))
            return left < kernels->count && !params.kernel && !params.end &&
                   peek_uint(cubin, 0, 8) == CALL_GRAPH_START;
        if (!add_record(cubin, &record, at, kernels, &params))
            return false;
        if (!is_complete(&params, cubin->cursor.at))
            continue;
        read_cubin_params(span_slice(cubin->cursor.bytes, params.start, params.end - params.start),
                          params.kernel);
        if (!params.kernel->params_known || params.kernel->params.failed ||
            params.total_size != params.bank_size)
            return false;
        params = (struct param_records){0};
        left--;
    }
    return kernels->count;
}

static bool read_start(struct cubin_start *cubin, struct symbols *symbols) {
    Elf64_Ehdr header;
    struct span first = take(cubin, sizeof header);
    if (!first.data || format_of(first) != FORMAT_CUBIN)
        return false;
    memcpy(&header, first.data, sizeof header);
    if (header.e_type != ET_EXEC || header.e_shnum == 0 || header.e_shstrndx != 1 ||
        !span_holds((struct span){.size = cubin->image->size}, header.e_shoff,
                    header.e_shnum * sizeof(Elf64_Shdr)) ||
        !find_table(cubin) || !find_names(cubin) || !add_symbols(cubin, header.e_shnum, symbols))
        return false;
    skip_frames_and_notes(cubin);
    return read_params(cubin, &symbols->kernels);
}

bool symbols_read_cubin_start(struct decompressor *decompressor, const struct image *image,
                              struct symbols *symbols) {
    struct cubin_start cubin = {.decompressor = decompressor, .image = image};
    if (image->kind != IMAGE_CUBIN || image->opaque || image->is_concatenated ||
        image->size <= MIN_CUBIN_SIZE ||
        (image->compression != COMPRESSION_ZSTD && image->compression != COMPRESSION_LZ4))
        return false;
    bool is_read = read_start(&cubin, symbols);
    if (!is_read)
        symbols_free(symbols);
    return is_read;
}
