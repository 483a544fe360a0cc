/* Copies and recognizes the places where Python code runs. Nothing tells us when a code object is
 * freed, and the next one often gets the same address, as do its names and its line table. So an
 * address only suggests a site, and the contents decide. */
#include "tools/trace/symbolize/python/site.h"

#include "tools/trace/symbolize/python/line_table.h"
#include "tools/trace/symbolize/python/memory.h"
#include "tools/trace/symbolize/python/store.h"

enum {
    HINT_BITS = 15,
    /* The bits of a string's state, counted from its kind, which is the width of a character. */
    STRING_WIDTH = 7,
    STRING_COMPACT = 8,
    STRING_ASCII = 16
};

struct string {
    struct span bytes;
    size_t width;
};

/* What a line is computed from. */
struct source {
    struct string name, file;
    struct span line_table;
    int64_t first_line;
};

struct python_site {
    struct source source;
    size_t instruction;
    struct python_line line;
};

/* Indexed by a code object's address and an instruction. Each site may be in either of a pair. */
static _Atomic(const struct python_site *) hints[1 << HINT_BITS];

bool python_is_code(const struct python_layout *layout, uintptr_t object) {
    static _Atomic uintptr_t code_type;
    uintptr_t type = peek_word(object + layout->object.type);
    if (type && type == atomic_load_explicit(&code_type, memory_order_relaxed))
        return true;
    char name[sizeof "code" + 1];
    if (!python_memory_probe(type + layout->object.type_name, sizeof(uintptr_t)) ||
        !python_memory_copy_string(peek_word(type + layout->object.type_name), name, sizeof name) ||
        strcmp(name, "code") != 0)
        return false;
    code_type = type;
    return true;
}

/* An instance of a subclass of str is not compact, and has a pointer in place of its characters. */
static inline struct string string_at(const struct python_layout *layout, uintptr_t object) {
    unsigned state = (unsigned)peek_int(object + layout->string.state) >> layout->string.kind_bit;
    size_t width = state & STRING_WIDTH;
    uintptr_t data = !(state & STRING_COMPACT) ? peek_word(object + layout->string.other_data)
                     : state & STRING_ASCII    ? object + layout->string.ascii_data
                                               : object + layout->string.other_data;
    size_t length = peek_word(object + layout->string.length);
    return (struct string){{(const uint8_t *)data, length * width}, width};
}

static inline struct span bytes_at(const struct python_layout *layout, uintptr_t object) {
    return (struct span){(const uint8_t *)(object + layout->object.bytes_data),
                         peek_word(object + layout->object.size)};
}

static inline bool same_string(struct string kept, struct string live) {
    return kept.width == live.width && kept.bytes.size == live.bytes.size &&
           memcmp(kept.bytes.data, live.bytes.data, kept.bytes.size) == 0;
}

static inline bool site_matches(const struct python_site *site, const struct python_layout *layout,
                                uintptr_t code, size_t instruction) {
    if (!site || site->instruction != instruction ||
        site->source.first_line != peek_int(code + layout->code.first_line))
        return false;
    struct span table = bytes_at(layout, peek_word(code + layout->code.line_table));
    return table.size == site->source.line_table.size &&
           same_string(site->source.name, string_at(layout, peek_word(code + layout->code.name))) &&
           same_string(site->source.file, string_at(layout, peek_word(code + layout->code.file))) &&
           memcmp(site->source.line_table.data, table.data, site->line.bytes_read) == 0;
}

/* Points the span at a lasting copy of its bytes. */
static bool keep_bytes(struct span *bytes) {
    if (bytes->size > PYTHON_STORE_CAPACITY ||
        !python_memory_probe((uintptr_t)bytes->data, bytes->size))
        return false;
    bytes->data = python_store_intern(bytes->data, bytes->size);
    return bytes->data;
}

static bool keep_string(const struct python_layout *layout, uintptr_t object, struct string *kept) {
    if (!python_memory_probe(object, layout->string.ascii_data))
        return false;
    unsigned state = (unsigned)peek_int(object + layout->string.state) >> layout->string.kind_bit;
    if (!(state & STRING_COMPACT) &&
        !python_memory_probe(object + layout->string.other_data, sizeof(uintptr_t)))
        return false;
    *kept = string_at(layout, object);
    return (kept->width == 1 || kept->width == 2 || kept->width == 4) && keep_bytes(&kept->bytes);
}

__attribute__((noinline)) static const struct python_site *
keep_site(const struct python_layout *layout, uintptr_t code, size_t instruction) {
    struct python_site site = {.source.first_line = peek_int(code + layout->code.first_line),
                               .instruction = instruction};
    struct source *source = &site.source;
    uintptr_t table = peek_word(code + layout->code.line_table);
    if (!python_memory_probe(table, layout->object.bytes_data))
        return NULL;
    source->line_table = bytes_at(layout, table);
    if (!keep_bytes(&source->line_table) ||
        !keep_string(layout, peek_word(code + layout->code.name), &source->name) ||
        !keep_string(layout, peek_word(code + layout->code.file), &source->file))
        return NULL;
    site.line =
        python_line_of(layout->minor, source->line_table, (int)source->first_line, instruction);
    return python_store_intern(&site, sizeof site);
}

const struct python_site *python_site_of(const struct python_layout *layout, uintptr_t code,
                                         size_t instruction) {
    size_t slot = (code + (instruction << 32)) * 0x9e3779b97f4a7c15 >> (64 - HINT_BITS);
    for (size_t way = 0; way < 2; way++) {
        const struct python_site *hint = hints[slot ^ way];
        if (site_matches(hint, layout, code, instruction))
            return hint;
    }
    const struct python_site *site = keep_site(layout, code, instruction);
    const struct python_site *displaced = site ? atomic_exchange(&hints[slot], site) : NULL;
    if (displaced)
        hints[slot ^ 1] = displaced;
    return site;
}

/* A newline would look like another frame. A surrogate stands for a byte of a file name that could
 * not be decoded, and has no form in UTF-8. */
static void put_character(struct text *out, uint32_t point) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (point < ' ' || (point >= 0xd800 && point < 0xe000) || point > 0x10ffff)
        point = '?';
    size_t trailing = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    char bytes[4];
    for (size_t i = trailing; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(leads[trailing] | point);
    text_put(out, bytes, trailing + 1);
}

static void put_string(struct text *out, struct string string) {
    const void *characters = string.bytes.data;
    for (size_t i = 0; i < string.bytes.size / string.width; i++)
        put_character(out, string.width == 1   ? string.bytes.data[i]
                           : string.width == 2 ? ((const uint16_t *)characters)[i]
                                               : ((const uint32_t *)characters)[i]);
}

/* It avoids printf, which is not safe in a signal handler. */
static void put_line(struct text *out, int64_t line) {
    char chars[24];
    size_t start = sizeof chars;
    for (; line > 0; line /= 10)
        chars[--start] = (char)('0' + line % 10);
    chars[--start] = ':';
    text_put(out, chars + start, sizeof chars - start);
}

void python_site_describe(const struct python_site *site, struct text *out) {
    put_string(out, site->source.name);
    text_put_string(out, " (");
    put_string(out, site->source.file);
    if (site->line.number > 0)
        put_line(out, site->line.number);
    text_put_string(out, ")");
}
