/* Wraps the two calls that show what the JIT does: munmap, and one of LLVM's. */
#include "fatbin/format/nvidia/container.h"
#include "tools/preload/next_symbol.h"
#include "tools/repl/input.h"

#include <stdlib.h>
#include <sys/mman.h>

static __typeof__(&munmap) next_munmap(void) {
    static any_function *_Atomic cache;
    return (__typeof__(&munmap))next_libc_function("munmap", &cache);
}

__attribute__((constructor)) static void find_next_munmap(void) {
    next_munmap();
}

/* %undo frees an input's code, but the JIT keeps its exit handlers and runs them at the end. So the
 * pages stay, and with them no address is used again. */
EXPORTED int munmap(void *start, size_t size) {
    struct jit_object *object = jit_find(start, size);
    if (!object)
        return next_munmap()(start, size);
    input_retire(object);
    return 0;
}

#ifdef __x86_64__
/* llvm::MemoryBuffer::getMemBuffer(StringRef, StringRef, bool), with which clang hands each input's
 * image to its host side. Nothing else shows the code of an input that has only device functions.
 * On x86-64 the place for the result is an ordinary first argument. */
#define GET_BUFFER "_ZN4llvm12MemoryBuffer12getMemBufferENS_9StringRefES1_b"
struct buffer_owner;
typedef struct buffer_owner *get_buffer_fn(struct buffer_owner *result, struct span contents,
                                           struct span name, bool needs_nul);
EXPORTED get_buffer_fn get_buffer __asm__(GET_BUFFER);

struct buffer_owner *get_buffer(struct buffer_owner *result, struct span contents, struct span name,
                                bool needs_nul) {
    static _Thread_local const void *last_caller;
    static _Thread_local get_buffer_fn *real;
    const void *caller = __builtin_return_address(0);
    if (caller != last_caller) /* a process may have several LLVMs */
        real = (get_buffer_fn *)next_symbol(GET_BUFFER, caller);
    last_caller = caller;
    if (!real)
        abort(); /* the loader would have refused the caller */
    if (!needs_nul && contents.size >= sizeof(uint32_t) &&
        contents.data[0] == (uint8_t)CONTAINER_MAGIC)
        input_see_image(contents, caller);
    return real(result, contents, name, needs_nul);
}
#endif
