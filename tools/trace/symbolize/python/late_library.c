/* Watches the loader's list for an interpreter. An entry may be freed at any time, so each is
 * probed before it is read. */
#include "tools/trace/symbolize/python/late_library.h"

#include "tools/trace/symbolize/python/memory.h"
#include "util/process/dynamic_section.h"

#include <time.h>

enum {
    MAX_OBJECTS = 4096, /* a freed entry may lead into a cycle */
    MAX_PATH_READ = 512
};

#define MAP_FIELD(map, field) peek_word((map) + offsetof(struct link_map, field))

/* If threads leave these at odds with each other, the list is only read once more. */
static _Atomic long polled_at = -1;
static _Atomic uintptr_t last_map, last_fingerprint;

static bool is_readable_map(uintptr_t map) {
    return map && python_memory_probe(map, sizeof(struct link_map));
}

/* It changes when an object is added after this one, and when this one is removed. */
static uintptr_t fingerprint_of(uintptr_t map) {
    if (!is_readable_map(map) || MAP_FIELD(map, l_next))
        return 0;
    uintptr_t previous = MAP_FIELD(map, l_prev);
    if (!is_readable_map(previous) || MAP_FIELD(previous, l_next) != map)
        return 0;
    return MAP_FIELD(map, l_ld) + 3 * previous + 5 * MAP_FIELD(previous, l_ld);
}

bool is_python_interpreter(const struct loaded_object *object) {
    return object_function(object, "Py_GetVersion") || object_function(object, "PyPy_GetVersion");
}

static bool is_named_like_python(uintptr_t map) {
    char path[MAX_PATH_READ];
    return python_memory_copy_string(MAP_FIELD(map, l_name), path, sizeof path) &&
           (after_prefix(path_basename(path), "libpython") ||
            after_prefix(path_basename(path), "libpypy"));
}

/* The address that a table's last relocation writes to, or 0. A weak symbol may stay null, and so
 * shows nothing. */
static uintptr_t last_relocated(const struct loaded_object *object, int64_t table_tag,
                                int64_t size_tag) {
    const ElfW(Rela) *table = dynamic_table(object->dynamic, object->base, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(object->dynamic, object->base, DT_SYMTAB);
    size_t count = table && symbols ? dynamic_value(object->dynamic, size_tag) / sizeof *table : 0;
    while (count--) {
        unsigned char info = symbols[ELF64_R_SYM(table[count].r_info)].st_info;
        if (ELF64_ST_BIND(info) != STB_WEAK && ELF64_ST_TYPE(info) != STT_TLS &&
            ELF64_R_SYM(table[count].r_info))
            return object->base + table[count].r_offset;
    }
    return 0;
}

/* A library is in the list before it has been relocated, and a call into it would then crash. Until
 * then a slot holds 0, or the link-time address of code, which lies before the dynamic section. */
static bool is_relocated(const struct loaded_object *object, struct load_mark *mark) {
    mark->address = last_relocated(object, DT_JMPREL, DT_PLTRELSZ);
    if (!mark->address)
        mark->address = last_relocated(object, DT_RELA, DT_RELASZ);
    mark->value = mark->address ? peek_word(mark->address) : 0;
    return mark->value > (uintptr_t)object->dynamic - object->base;
}

__attribute__((noinline)) static void read_list(bool (*take)(const struct loaded_object *object,
                                                             struct load_mark mark)) {
    uintptr_t fingerprint = fingerprint_of(last_map);
    if (fingerprint && fingerprint == last_fingerprint)
        return;
    bool must_read_again = false;
    uintptr_t map = (uintptr_t)_r_debug.r_map;
    for (size_t i = 0; i < MAX_OBJECTS && is_readable_map(map); i++) {
        struct loaded_object object = {.path = "",
                                       .base = MAP_FIELD(map, l_addr),
                                       .dynamic = (const ElfW(Dyn) *)MAP_FIELD(map, l_ld)};
        struct load_mark mark;
        if (is_named_like_python(map) &&
            python_memory_probe((uintptr_t)object.dynamic, sizeof *object.dynamic) &&
            is_python_interpreter(&object)) {
            must_read_again = true;
            if (is_relocated(&object, &mark) && take(&object, mark))
                return;
        }
        uintptr_t next = MAP_FIELD(map, l_next);
        if (!next && !must_read_again) {
            last_fingerprint = fingerprint_of(map);
            last_map = map;
        }
        map = next;
    }
}

void python_late_library_poll(bool (*take)(const struct loaded_object *object,
                                           struct load_mark mark)) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    long tick = now.tv_sec * 1000000000 + now.tv_nsec;
    if (atomic_load_explicit(&polled_at, memory_order_relaxed) == tick)
        return;
    polled_at = tick;
    read_list(take);
}

bool python_late_library_is_loaded(struct load_mark mark) {
    if (python_memory_probe(mark.address, sizeof mark.value) &&
        peek_word(mark.address) == mark.value)
        return true;
    last_map = 0;
    polled_at = -1;
    return false;
}
