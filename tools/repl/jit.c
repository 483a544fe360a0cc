/* The objects that the interpreter's JIT has linked. */
#include "tools/repl/jit.h"

#include "fatbin/format/elf_frame.h"
#include "tools/preload/next_symbol.h"

#include <pthread.h>
#include <stdlib.h>

/* GDB's JIT interface. */
struct debug_entry {
    const struct debug_entry *next, *previous;
    const uint8_t *bytes;
    uint64_t size;
};

struct debug_descriptor {
    uint32_t version, action;
    const struct debug_entry *relevant;
    const struct debug_entry *_Atomic first;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct debug_descriptor *_Atomic descriptor;
static const struct debug_entry *_Atomic last_seen;
static struct jit_object *_Atomic newest;

static void read_symbols(const struct elf_frame *frame, const Elf64_Shdr *table,
                         struct jit_object *object) {
    Elf64_Shdr names = elf_frame_section_at(frame, table->sh_link);
    struct span strings = span_slice(frame->bytes, names.sh_offset, names.sh_size);
    struct cursor cursor = cursor_at(span_slice(frame->bytes, table->sh_offset, table->sh_size), 0);
    for (struct span row; (row = cursor_take(&cursor, sizeof(Elf64_Sym))).size;) {
        Elf64_Sym symbol;
        uint64_t number = 0;
        memcpy(&symbol, row.data, sizeof symbol);
        struct span name = span_from(strings, symbol.st_name);
        name = span_cut(&name, '\0');
        struct span digits = span_from(name, strlen("incr_module_"));
        uint64_t section = elf_frame_section_at(frame, symbol.st_shndx).sh_addr;
        if (span_is(name, "__cuda_module_ctor") && section)
            object->module_ctor = (void (*)(void))(uintptr_t)(section + symbol.st_value);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE && span_take_number(&digits, &number))
            object->number = (unsigned)number;
    }
}

static struct jit_object *read_object(struct span bytes) {
    struct elf_frame frame;
    struct text why;
    text_clear(&why);
    struct jit_object *object =
        elf_frame_open(bytes, &frame, &why) ? calloc(1, sizeof *object) : NULL;
    for (uint64_t i = 1; object && i < frame.section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(&frame, i);
        if (section.sh_type == SHT_SYMTAB)
            read_symbols(&frame, &section, object);
        if (!(section.sh_flags & SHF_ALLOC) || !section.sh_addr || !section.sh_size)
            continue;
        if (!object->start || section.sh_addr < object->start)
            object->start = section.sh_addr;
        if (section.sh_addr + section.sh_size > object->end)
            object->end = section.sh_addr + section.sh_size;
    }
    return object;
}

/* LLVM 22 leaves an entry in the list when it unmaps the entry's bytes. Our munmap comes through
 * here first, so the entries that are new can all be read. */
static void read_new_entries(const struct debug_descriptor *list) {
    static _Thread_local bool reading; /* an allocator may call munmap */
    if (reading || list->first == last_seen)
        return;
    reading = true;
    pthread_mutex_lock(&lock);
    const struct debug_entry *first = list->first;
    struct jit_object *added = NULL;
    struct jit_object **end = &added;
    for (const struct debug_entry *entry = first; entry && entry != last_seen; entry = entry->next)
        if ((*end = read_object((struct span){entry->bytes, entry->size})))
            end = &(*end)->older;
    *end = newest;
    newest = added;
    last_seen = first;
    pthread_mutex_unlock(&lock);
    reading = false;
}

void jit_attach(const void *code) {
    if (!descriptor)
        descriptor = next_symbol("__jit_debug_descriptor", code);
}

struct jit_object *jit_find(const void *start, size_t size) {
    if (descriptor)
        read_new_entries(descriptor);
    struct jit_object *object = newest;
    while (object && !((uintptr_t)start < object->end && (uintptr_t)start + size > object->start))
        object = object->older;
    return object;
}

struct jit_object *jit_newest(void) {
    return newest;
}
