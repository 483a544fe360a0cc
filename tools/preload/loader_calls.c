/* Wraps dlsym and dlclose. */
#include "tools/preload/next_symbol.h"
#include "tools/preload/resolver.h"
#include "tools/preload/vendor_runtime.h"

#include <dlfcn.h>
#include <errno.h>

dlsym_fn *choose_dlsym(void *handle, const char *symbol);

BEFORE_SANITIZERS dlsym_fn *choose_dlsym(void *handle, const char *symbol) {
    const char *name = symbol && symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
    bool may_be_subscribed =
        handle != RTLD_NEXT && name &&
        ((name[0] == 'c' && name[1] == 'u') || (name[0] == 'h' && name[1] == 'i') ||
         (name[0] == '_' && name[1] == 'Z'));
    if (may_be_subscribed && subscription_index(symbol) < subscription_count)
        return resolver_dlsym;
    /* With a library's handle, the answer does not depend on the caller. */
    return may_be_subscribed && handle != RTLD_DEFAULT && name[0] != '_' ? resolver_dlsym_other
                                                                         : next_dlsym();
}

/* dlsym finds its caller by the return address, so ours must jump to it. C cannot promise that. */
#if defined(__x86_64__)
#define JUMP_TO_CHOICE                                                                             \
    "endbr64\n push %rdi\n push %rsi\n push %rax\n .cfi_adjust_cfa_offset 24\n call "              \
    "choose_dlsym\n"                                                                               \
    "pop %rcx\n pop %rsi\n pop %rdi\n .cfi_adjust_cfa_offset -24\n jmp *%rax\n"
#elif defined(__aarch64__)
#define JUMP_TO_CHOICE                                                                             \
    "hint 34\n stp x29, x30, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n .cfi_rel_offset x30, 8\n"    \
    "stp x0, x1, [sp, 16]\n bl choose_dlsym\n mov x16, x0\n ldp x0, x1, [sp, 16]\n"                \
    "ldp x29, x30, [sp], 32\n .cfi_adjust_cfa_offset -32\n .cfi_restore x30\n br x16\n"
#endif
__asm__(".pushsection .text\n .balign 16\n .globl dlsym\n .type dlsym, %function\n dlsym:\n "
        ".cfi_startproc\n" JUMP_TO_CHOICE ".cfi_endproc\n .size dlsym, . - dlsym\n .popsection");

EXPORTED int dlclose(void *handle) {
    const void *caller = original_caller(__builtin_return_address(0));
    pass_on_caller(caller);
    int result = subscriber_dlclose(handle);
    int saved_errno = errno;
    routes_note_dlclose();
    runtimes_note_dlclose();
    subscriber_note_dlclose(caller);
    errno = saved_errno;
    return result;
}
