/* Finds out whether memory can be read, without a fault. */
#include "tools/trace/symbolize/python/memory.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    INVALID_HOW = -1,
    KERNEL_SIGSET_SIZE = 8
};

_Atomic uintptr_t python_readable_pages[REMEMBERED_PAGES];

/* Linux reads the new signal mask before it looks at what to do with it, so the error says whether
 * the address is readable, and the mask stays as it was. Sandboxes that forbid process_vm_readv
 * allow this call. */
static bool page_is_readable(uintptr_t page) {
    int saved_errno = errno;
    long result =
        syscall(SYS_rt_sigprocmask, INVALID_HOW, page * SMALLEST_PAGE, NULL, KERNEL_SIGSET_SIZE);
    bool readable = result < 0 && errno == EINVAL;
    errno = saved_errno;
    atomic_store_explicit(&python_readable_pages[page % REMEMBERED_PAGES], readable ? page : 0,
                          memory_order_relaxed);
    return readable;
}

bool python_memory_probe(uintptr_t address, size_t size) {
    if (address < SMALLEST_PAGE || address + size < address)
        return false;
    for (uintptr_t page = address / SMALLEST_PAGE; page <= (address + size - 1) / SMALLEST_PAGE;
         page++)
        if (!page_is_readable(page))
            return false;
    return true;
}

bool python_memory_copy_string(uintptr_t address, char *copy, size_t capacity) {
    size_t length = 0;
    for (; length + 1 < capacity; length++) {
        uintptr_t next = address + length;
        if ((length == 0 || next % SMALLEST_PAGE == 0) && !python_memory_probe(next, 1))
            return false;
        if (!(copy[length] = (char)peek_byte(next)))
            break;
    }
    copy[length] = '\0';
    return true;
}
