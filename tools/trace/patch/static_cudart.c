/* Watches the cudart that nvcc links into a file by default. */
#include "tools/trace/patch/static_cudart.h"

#include "tools/preload/imports.h"
#include "tools/preload/mapping.h"
#include "tools/preload/resolver.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/other_calls.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/patch/cudart_symbols.h"
#include "tools/trace/patch/prologue.h"
#include "tools/trace/state/file_table.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_PLACEMENTS = 256,
    PLACEMENT_STEP = 4 << 20
};

_Static_assert(REDIRECT_SPARE_CODE + TRAMPOLINE_SIZE <= REDIRECT_SIZE, "a trampoline must fit");

static atomic_bool looked_up;

/* cudart opens the driver, so a file that does not import dlopen has none. */
static bool open_candidate(const struct loaded_object *object, struct elf_frame *file) {
    struct text ignored;
    struct span bytes =
        object_mentions(object, "dlopen") ? mapping_open(object->path) : (struct span){0};
    text_clear(&ignored);
    if (bytes.size && elf_frame_open(bytes, file, &ignored))
        return true;
    mapping_close(bytes);
    return false;
}

/* The file at that path may have been replaced since it was loaded, and may be damaged. */
static bool is_what_was_loaded(const struct loaded_object *object, const struct elf_frame *file,
                               const struct cudart_symbols *symbols) {
    uint64_t size = symbols->end - symbols->start;
    for (uint64_t i = 0; i < file->section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(file, i);
        struct span code = span_slice(span_slice(file->bytes, section.sh_offset, section.sh_size),
                                      symbols->start - section.sh_addr, size);
        if ((section.sh_flags & SHF_EXECINSTR) && code.size)
            return symbols->end <= object->end - object->base &&
                   object->base + symbols->start >= object->start &&
                   memcmp(code.data, (const void *)(object->base + symbols->start), size) == 0;
    }
    return false;
}

/* Below the file, since the heap grows from the end of an executable. */
static bool map_within_reach(const struct loaded_object *object,
                             const struct cudart_symbols *symbols, struct redirect_block *block) {
    uintptr_t code = object->base + symbols->start;
    uintptr_t below = PLACEMENT_STEP / 4;
    for (int i = 0; i < MAX_PLACEMENTS && below < object->start; i++, below += PLACEMENT_STEP) {
        if (!redirect_block_map(symbols->count, object->start - below, block))
            return false;
        if ((uintptr_t)block->code - code + PROLOGUE_REACH < 2 * PROLOGUE_REACH)
            return true;
        redirect_block_unmap(block);
    }
    return false;
}

/* __cudaLaunchKernel only jumps to cudaLaunchKernel, and one wrapper costs less than two. */
static any_function *wrapper_for(const char *name) {
    size_t index = subscription_index(name);
    enum api api = API_CUDART;
    if (index < subscription_count)
        return after_prefix(name, "__cudaLaunchKernel") ? NULL : subscriptions[index].redirected;
    return other_call_api(name, &api) ? other_call_wrapper : NULL;
}

/* Fills in a redirect for each function that can have one. The rules would go wrong if they saw
 * only some of the calls in the tables, so it is all of those or none. */
static bool prepare_redirects(uintptr_t base, const struct cudart_symbols *symbols,
                              const struct redirect_block *block) {
    struct cudart_function function;
    for (size_t i = 0, n = 0; cudart_symbols_next(symbols, &i, &function); n++) {
        uint8_t *trampoline = block->code + n * REDIRECT_SIZE + REDIRECT_SPARE_CODE;
        any_function *wrapper = wrapper_for(function.name);
        if (wrapper &&
            prologue_move((const uint8_t *)(base + function.address), function.size, trampoline)) {
            block->redirects[n].wrapper = wrapper;
            block->redirects[n].route.function = (any_function *)(uintptr_t)trampoline;
        } else if (wrapper && wrapper != other_call_wrapper) {
            return false;
        }
    }
    return redirect_block_seal(block);
}

static void note_query(struct runtime *runtime, const char *name, any_function *function) {
    if (strcmp(name, "cudaRuntimeGetVersion") == 0)
        runtime->cudaRuntimeGetVersion = (int (*)(int *))function;
    else if (strcmp(name, "cudaGetErrorName") == 0)
        runtime->error_name = (const char *(*)(int))function;
    else if (strcmp(name, "cudaGetErrorString") == 0)
        runtime->error_string = (const char *(*)(int))function;
}

static void write_jumps(struct runtime *runtime, const struct cudart_symbols *symbols,
                        const struct redirect_block *block) {
    struct cudart_function function;
    for (size_t i = 0, n = 0; cudart_symbols_next(symbols, &i, &function); n++) {
        struct redirect *redirect = &block->redirects[n];
        uintptr_t address = runtime->object.base + function.address;
        note_query(runtime, function.name,
                   redirect->wrapper ? redirect->route.function : (any_function *)address);
        if (!redirect->wrapper || !(redirect->callee.name = strdup(function.name)))
            continue;
        redirect->callee.api = API_CUDART;
        redirect->route.runtime = runtime;
        prologue_write_jump((uint8_t *)address, block->code + n * REDIRECT_SIZE);
    }
}

/* The code stays executable throughout, so a system that forbids changing it refuses before any
 * harm is done. */
static void redirect_functions(const struct loaded_object *object,
                               const struct cudart_symbols *symbols) {
    struct redirect_block block;
    uintptr_t start = (object->base + symbols->start) & -(uintptr_t)getpagesize();
    size_t size = object->base + symbols->end - start;
    if (!map_within_reach(object, symbols, &block))
        return;
    if (!prepare_redirects(object->base, symbols, &block) ||
        /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
        mprotect((void *)start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        redirect_block_unmap(&block);
        return;
    }
    struct runtime *runtime = runtime_add_static(object);
    if (runtime)
        write_jumps(runtime, symbols, &block);
    mprotect((void *)start, size, PROT_READ | PROT_EXEC);
}

void static_cudart_patch(const struct loaded_object *object) {
    struct elf_frame file;
    struct cudart_symbols symbols;
    if (runtime_static_in(object) || !open_candidate(object, &file))
        return;
    if (cudart_symbols_open(&file, &symbols) && is_what_was_loaded(object, &file, &symbols))
        redirect_functions(object, &symbols);
    mapping_close(file.bytes);
}

static bool has_constant(const struct elf_frame *file, const char *text) {
    struct span data;
    for (uint64_t i = 0; (data = elf_frame_next_section(file, ".rodata", &i)).size;)
        if (span_find(data, text))
            return true;
    return false;
}

/* Its table of error names is there with or without symbols. */
bool static_cudart_note_if_hidden(const struct loaded_object *object) {
    struct elf_frame file;
    struct cudart_symbols symbols;
    if (!is_program_s_file(object) || runtime_static_in(object) || !open_candidate(object, &file))
        return false;
    bool has_cudart = has_constant(&file, "cudaErrorCudartUnloading") &&
                      has_constant(&file, "libcuda.so.1") &&
                      !object_mentions(object, "cudaGetErrorString");
    if (has_cudart)
        summary_add_blind_spot(
            "the registration and the refused calls of the static cudart in %s, %s",
            path_basename(object->path),
            cudart_symbols_open(&file, &symbols) ? "whose code could not be patched"
                                                 : "which is stripped of its symbols");
    mapping_close(file.bytes);
    return has_cudart;
}

void static_cudart_note_lookup(const struct traced_call *call) {
    static PER_THREAD uintptr_t last_start, last_end;
    struct loaded_object object;
    uintptr_t caller = (uintptr_t)call->caller;
    looked_up = true;
    if ((caller >= last_start && caller < last_end) || !object_holding(caller, &object))
        return;
    int saved_errno = errno;
    last_start = object.start;
    last_end = object.end;
    struct file *file = file_holding(call->caller);
    if (file && !atomic_exchange(&file->searched_for_cudart, true))
        file->hides_cudart = static_cudart_note_if_hidden(&object);
    errno = saved_errno;
}

bool static_cudart_is_possible(void) {
    return looked_up;
}

bool static_cudart_may_have_made(const struct traced_call *call) {
    struct loaded_object caller;
    return looked_up && call->fetched && object_holding((uintptr_t)call->caller, &caller) &&
           !is_vendor_file(caller.path);
}

bool static_cudart_hides_caller_of(const struct traced_call *call) {
    const struct file *file = looked_up && call->fetched ? file_holding(call->caller) : NULL;
    return file && file->hides_cudart;
}
