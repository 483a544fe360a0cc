/* Reads the dynamic section of an object that is loaded. */
#ifndef UTIL_PROCESS_DYNAMIC_SECTION_H
#define UTIL_PROCESS_DYNAMIC_SECTION_H

#include <elf.h>

/* 0 if there is no such entry, or no section. */
static inline uint64_t dynamic_value(const Elf64_Dyn *section, int64_t tag) {
    for (const Elf64_Dyn *entry = section; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The table that an entry points to, or null. The dynamic loader relocates the entries only if the
 * section is writable, so `base` may still have to be added. */
static inline const void *dynamic_table(const Elf64_Dyn *section, uint64_t base, int64_t tag) {
    uint64_t value = dynamic_value(section, tag);
    return (const void *)(value && value < base ? base + value : value);
}

#endif
