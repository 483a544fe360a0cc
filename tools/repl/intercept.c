/* The other calls that the preload stands in front of: registration, munmap, and one of LLVM's.
 * What does not come from the JIT is passed on. */
#include "fatbin/format/nvidia/container.h"
#include "tools/repl/input.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The handle that an input's code gets is its wrapper's address, which leads back to its object. */
fatrt_vendor_handle __cudaRegisterFatBinary(struct fatbin_wrapper *wrapper) {
    struct jit_object *object = input_object(wrapper);
    if (!object)
        return CUDART(__cudaRegisterFatBinary) ? CUDART(__cudaRegisterFatBinary)(wrapper) : NULL;
    input_begin(object, wrapper);
    return (fatrt_vendor_handle)wrapper;
}

void __cudaRegisterFunction(fatrt_vendor_handle handle, const void *stub, char *device_name,
                            const char *name, int thread_limit, void *thread, void *block,
                            void *block_size, void *grid_size, int *warp_size) {
    struct jit_object *object = jit_find(handle, 1);
    if (object)
        input_add(object, (struct symbol){
                              .address = (void *)(uintptr_t)stub, .name = name, .is_kernel = true});
    else if (handle)
        CUDART(__cudaRegisterFunction)(handle, stub, device_name, name, thread_limit, thread, block,
                                       block_size, grid_size, warp_size);
}

void __cudaRegisterVar(fatrt_vendor_handle handle, void *shadow, char *device_name,
                       const char *name, int is_extern, size_t size, int is_constant,
                       int is_global) {
    struct jit_object *object = jit_find(handle, 1);
    if (object)
        input_add(object,
                  (struct symbol){
                      .address = shadow, .name = name, .size = size, .is_constant = is_constant});
    else if (handle)
        CUDART(__cudaRegisterVar)(handle, shadow, device_name, name, is_extern, size, is_constant,
                                  is_global);
}

void __cudaRegisterFatBinaryEnd(fatrt_vendor_handle handle) {
    struct jit_object *object = jit_find(handle, 1);
    if (object)
        input_end(object);
    else if (handle)
        CUDART(__cudaRegisterFatBinaryEnd)(handle);
}

/* An input stays registered as long as its code, since its own destructors may still launch. */
void __cudaUnregisterFatBinary(fatrt_vendor_handle handle) {
    if (handle && !jit_find(handle, 1))
        CUDART(__cudaUnregisterFatBinary)(handle);
}

/* %undo frees an input's code, but the JIT keeps its exit handlers and runs them at the end. So the
 * pages stay, and with them no address is used again. */
EXPORTED int munmap(void *start, size_t size) {
    struct jit_object *object = jit_find(start, size);
    if (!object)
        return (int)syscall(SYS_munmap, start, size);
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
