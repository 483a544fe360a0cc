/* The functions of libc that the preload stands in front of. They are in every process that has
 * the preload, so until a GPU library is called they only pass the call on. */
#include "tools/trace/intercept/libc.h"

#include "tools/trace/intercept/resolver.h"
#include "tools/trace/intercept/signals.h"
#include "tools/trace/intercept/wrappers.h"
#include "tools/trace/state/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A sanitizer's runtime calls dlsym before instrumented code or its own string functions work. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_fn(void *handle, const char *symbol);
typedef int main_fn(int argc, char **argv, char **environment);

EXPORTED int __libc_start_main(main_fn *main, int argc, char **argv, void (*init)(void),
                               void (*fini)(void), void (*loader_fini)(void), void *stack_end);
dlsym_fn *choose_dlsym(void *handle, const char *symbol);

/* Another preload may have one too. */
BEFORE_SANITIZERS static dlsym_fn *next_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static dlsym_fn *next;
    dlsym_fn *found = __atomic_load_n(&next, __ATOMIC_RELAXED);
    for (size_t i = 0; !found && i < COUNT_OF(versions); i++) {
        dlsym_fn *glibc = (dlsym_fn *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        found = glibc ? (dlsym_fn *)glibc(RTLD_NEXT, "dlsym") : NULL;
        __atomic_store_n(&next, found, __ATOMIC_RELAXED);
    }
    return found;
}

/* Not a tail call: RTLD_NEXT is to count from this library. */
void *libc_dlsym(void *handle, const char *symbol) {
    void *volatile found = next_dlsym()(handle, symbol);
    return found;
}

BEFORE_SANITIZERS dlsym_fn *choose_dlsym(void *handle, const char *symbol) {
    const char *word = symbol && symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
    bool may_be_hooked = handle != RTLD_NEXT && word &&
                         ((word[0] == 'c' && word[1] == 'u') || (word[0] == 'h' && word[1] == 'i'));
    return may_be_hooked && resolver_find_hook(symbol) < hook_count ? resolver_dlsym : next_dlsym();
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

void *libc_next(enum wrapped which) {
#define STRING(name) #name,
    static const char *const names[] = {LIBC_WRAPPED(STRING)};
    static void *_Atomic found[WRAPPED_COUNT];
    if (!found[which])
        found[which] = libc_dlsym(RTLD_NEXT, names[which]);
    return found[which];
}

/* Now, since some are called in signal handlers and after fork. */
__attribute__((constructor)) static void find_next_functions(void) {
    for (enum wrapped which = 0; which < WRAPPED_COUNT; which++)
        libc_next(which);
}

int libc_dlclose(void *handle) {
    return LIBC_NEXT(dlclose)(handle);
}

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return LIBC_NEXT(sigaction)(number, action, old);
}

EXPORTED int dlclose(void *handle) {
    int result = libc_dlclose(handle);
    int saved_errno = errno;
    session_note_dlclose(__builtin_return_address(0));
    errno = saved_errno;
    return result;
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact) {
    return signals_are_wrapped(sig) ? signals_change(sig, act, oact)
                                    : libc_sigaction(sig, act, oact);
}

static sighandler_t change_handler(int number, sighandler_t handler, int flags) {
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return signals_change(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler) {
    return signals_are_wrapped(sig) ? change_handler(sig, handler, SA_RESTART)
                                    : LIBC_NEXT(signal)(sig, handler);
}

/* What signal() is under -std=c11. */
EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler) {
    return signals_are_wrapped(sig) ? change_handler(sig, handler, (int)(SA_RESETHAND | SA_NODEFER))
                                    : LIBC_NEXT(__sysv_signal)(sig, handler);
}

EXPORTED void exit(int status) {
    signals_note_exit();
    session_note_exit();
    LIBC_NEXT(exit)(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status) {
    signals_note_exit();
    session_end(status, true);
    LIBC_NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

static main_fn *program_main;

static int run_main(int argc, char **argv, char **environment) {
    session_phase = PHASE_RUNNING;
    int status = program_main(argc, argv, environment);
    session_note_exit();
    return status;
}

int __libc_start_main(main_fn *main, int argc, char **argv, void (*init)(void), void (*fini)(void),
                      void (*loader_fini)(void), void *stack_end) {
    program_main = main;
    return LIBC_NEXT(__libc_start_main)(run_main, argc, argv, init, fini, loader_fini, stack_end);
}
