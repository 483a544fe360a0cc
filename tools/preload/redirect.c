/* Makes entry points at run time. */
#include "tools/preload/redirect.h"

#include "util/process/lock.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SHARED_BLOCK_COUNT = 256,
    MAX_SHARED_BLOCKS = 256
};

_Static_assert(sizeof(struct redirect) == REDIRECT_SIZE, "a redirect must be as long as its code");

PER_THREAD const struct redirect *current_redirect;

/* A redirect's code puts the redirect's address in a scratch register and jumps here. This stores
 * it, and goes on to the wrapper with the arguments and the return address as they were. */
void enter_redirect(void);

#if defined(__x86_64__)
#define ENTER_REDIRECT                                                                             \
    "endbr64\n mov current_redirect@gottpoff(%rip), %r10\n mov %r11, %fs:(%r10)\n jmp *8(%r11)\n"

/* endbr64; lea distance(%rip), %r11; jmp *(%r11) */
static void write_code(uint8_t *code, size_t distance) {
    static const uint8_t start[] = {0xf3, 0x0f, 0x1e, 0xfa, 0x4c, 0x8d, 0x1d};
    static const uint8_t end[] = {0x41, 0xff, 0x23};
    uint32_t relative = (uint32_t)(distance - sizeof start - sizeof relative);
    memcpy(mempcpy(mempcpy(code, start, sizeof start), &relative, sizeof relative), end,
           sizeof end);
}
#elif defined(__aarch64__)
#define ENTER_REDIRECT                                                                             \
    "hint 34\n mrs x9, tpidr_el0\n adrp x10, :gottprel:current_redirect\n"                         \
    "ldr x10, [x10, #:gottprel_lo12:current_redirect]\n str x16, [x9, x10]\n"                      \
    "ldr x17, [x16, 8]\n br x17\n"

/* adr x16, distance; ldr x17, [x16]; br x17 */
static void write_code(uint8_t *code, size_t distance) {
    const uint32_t words[] = {0x10000010 | (uint32_t)(distance / 4) << 5, 0xf9400211, 0xd61f0220};
    memcpy(code, words, sizeof words);
}
#endif
__asm__(".pushsection .text\n .balign 16\n .hidden enter_redirect\n .globl enter_redirect\n"
        ".type enter_redirect, %function\n enter_redirect:\n .cfi_startproc\n" ENTER_REDIRECT
        ".cfi_endproc\n .size enter_redirect, . - enter_redirect\n .popsection");

bool redirect_block_map(size_t count, uintptr_t hint, struct redirect_block *block) {
    size_t page = (size_t)getpagesize();
    size_t size = (count * REDIRECT_SIZE + page - 1) / page * page;
    uint8_t *code =
        mmap((void *)hint, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return false;
    *block = (struct redirect_block){code, (struct redirect *)(code + size), size};
    for (size_t i = 0; i < count; i++) {
        write_code(code + i * REDIRECT_SIZE, size);
        block->redirects[i].entry = enter_redirect;
    }
    return true;
}

bool redirect_block_seal(const struct redirect_block *block) {
    __builtin___clear_cache((char *)block->code, (char *)block->code + block->size);
    return mprotect(block->code, block->size, PROT_READ | PROT_EXEC) == 0;
}

void redirect_block_unmap(const struct redirect_block *block) {
    munmap(block->code, 2 * block->size);
}

static struct redirect_block blocks[MAX_SHARED_BLOCKS];
static size_t used;

static struct redirect *redirect_at(size_t index) {
    return &blocks[index / SHARED_BLOCK_COUNT].redirects[index % SHARED_BLOCK_COUNT];
}

static bool are_equal(const struct redirect *left, const struct redirect *right) {
    return left->route.function == right->route.function &&
           left->route.runtime == right->route.runtime && left->fetched == right->fetched &&
           left->callee.since == right->callee.since &&
           strcmp(left->callee.name, right->callee.name) == 0;
}

static bool add_block(struct redirect_block *block) {
    if (!redirect_block_map(SHARED_BLOCK_COUNT, 0, block))
        return false;
    if (redirect_block_seal(block))
        return true;
    redirect_block_unmap(block);
    block->code = NULL;
    return false;
}

static bool add(const struct redirect *wanted) {
    size_t block = used / SHARED_BLOCK_COUNT;
    if (block == MAX_SHARED_BLOCKS || (!blocks[block].code && !add_block(&blocks[block])))
        return false;
    struct redirect *redirect = redirect_at(used);
    *redirect = *wanted;
    redirect->entry = enter_redirect;
    redirect->callee.name = strdup(wanted->callee.name);
    used += redirect->callee.name != NULL;
    return redirect->callee.name;
}

any_function *redirect_entry_point(const struct redirect *wanted) {
    size_t index = 0;
    state_lock();
    while (index < used && !are_equal(redirect_at(index), wanted))
        index++;
    bool exists = index < used || add(wanted);
    state_unlock();
    return exists ? (any_function *)((uintptr_t)redirect_at(index) - blocks[0].size) : NULL;
}
