/* Reads memory that belongs to the interpreter or the loader, without their locks. All of it is
 * safe in a signal handler, and leaves errno alone. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_MEMORY_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_MEMORY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is read may have been freed or be changing, which the callers allow for. */
#define UNSANITIZED_READ __attribute__((no_sanitize("address", "thread", "undefined")))

enum {
    SMALLEST_PAGE = 4096,
    REMEMBERED_PAGES = 4096
};

extern _Atomic uintptr_t python_readable_pages[REMEMBERED_PAGES];

/* Asks the kernel, with one system call for each page. */
bool python_memory_probe(uintptr_t address, size_t size);

static inline bool python_page_is_remembered(uintptr_t address) {
    uintptr_t page = address / SMALLEST_PAGE;
    return page && atomic_load_explicit(&python_readable_pages[page % REMEMBERED_PAGES],
                                        memory_order_relaxed) == page;
}

/* The same for at most a page's worth, but it trusts an earlier answer. So it catches a pointer
 * that was never valid, and may miss one whose memory has been unmapped since. */
static inline bool python_memory_probe_once(uintptr_t address, size_t size) {
    return (python_page_is_remembered(address) && python_page_is_remembered(address + size - 1)) ||
           python_memory_probe(address, size);
}

UNSANITIZED_READ static inline uintptr_t peek_word(uintptr_t address) {
    return *(const volatile uintptr_t *)address;
}

UNSANITIZED_READ static inline int32_t peek_int(uintptr_t address) {
    return *(const volatile int32_t *)address;
}

UNSANITIZED_READ static inline uint8_t peek_byte(uintptr_t address) {
    return *(const volatile uint8_t *)address;
}

/* Copies a string, cut to fit. False if it cannot be read. */
bool python_memory_copy_string(uintptr_t address, char *copy, size_t capacity);

#endif
