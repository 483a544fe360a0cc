/* The fake driver's libraries, modules and functions. It reads images with fatrt's own readers;
 * the tests on a real GPU are what holds those against the vendor's. */
#include "tests/fake/fake.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/codec/decompress.h"
#include "util/process/deadline.h"

#include <stdio.h>
#include <stdlib.h>

struct native_library {
    struct object object;
    struct blob container;
    cuda_module modules;
    char *log;
    size_t log_size;
};

/* Like the real driver, it is given no size and believes the header. A cubin ends with its section
 * headers or, if it has any, its program headers. */
static size_t size_of_image(const void *image) {
    if (strncmp(image, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr elf;
        memcpy(&elf, image, sizeof elf);
        return elf.e_phoff > elf.e_shoff ? elf.e_phoff + elf.e_phnum * sizeof(Elf64_Phdr)
                                         : elf.e_shoff + elf.e_shnum * sizeof(Elf64_Shdr);
    }
    struct cursor header = cursor_at((struct span){image, CONTAINER_HEADER_SIZE}, 0);
    bool fatbin = cursor_u32(&header) == CONTAINER_MAGIC;
    cursor_u32(&header);
    return fatbin ? CONTAINER_HEADER_SIZE + cursor_u64(&header) : strlen(image);
}

static void copy_image(const void *image, struct blob *container) {
    struct span bytes = {image, size_of_image(image)};
    struct text why;
    text_clear(&why);
    fake_control.loads++;
    if (!container_add_file(container, bytes, &why))
        fake_crash(why.chars);
}

/* In a linked code object, .data has the initial values. */
static int value_in_code_object(struct span bytes, const char *name, struct text *why) {
    struct elf_frame frame;
    Elf64_Sym symbol;
    Elf64_Shdr section;
    elf_frame_open(bytes, &frame, why);
    struct span names = elf_frame_section(&frame, ".dynstr");
    for (struct cursor table = cursor_at(elf_frame_section(&frame, ".dynsym"), 0);
         cursor_more(&table);) {
        struct span bytes_of_symbol = cursor_take(&table, sizeof symbol);
        if (!bytes_of_symbol.data)
            break;
        memcpy(&symbol, bytes_of_symbol.data, sizeof symbol);
        if (strcmp(span_string(names, symbol.st_name), name) != 0)
            continue;
        memcpy(&section, bytes.data + frame.header.e_shoff + symbol.st_shndx * sizeof section,
               sizeof section);
        struct cursor value =
            cursor_at(bytes, section.sh_offset + symbol.st_value - section.sh_addr);
        return section.sh_type == SHT_NOBITS ? 0 : (int)cursor_u32(&value);
    }
    return 0;
}

/* The first word: `.u32 name = 5` or `.b8 name[8] = {5, ...` in PTX. A cubin's start at 0. */
static int initial_value(const struct image *image, const char *name, struct text *why) {
    if (image->kind != IMAGE_PTX)
        return image->kind == IMAGE_CUBIN ? 0 : value_in_code_object(image->payload, name, why);
    for (const char *at = span_string(image->payload, 0); (at = strstr(at, name));) {
        at += strlen(name);
        at += strspn(at, "[0123456789]");
        if (strncmp(at, " = ", 3) == 0)
            return (int)strtol(at + strspn(at, " ={"), NULL, 10);
    }
    return 0;
}

void fake_new_module(const struct image *image, cuda_module *made) {
    cuda_module module = *made = fake_new(FAKE_MODULE, sizeof *module, fake_current());
    struct text why;
    struct text name;
    text_clear(&why);
    text_clear(&name);
    image_name(image, &name);
    snprintf(fake_control.loaded_image, sizeof fake_control.loaded_image, "%.*s",
             (int)sizeof fake_control.loaded_image - 1, name.chars);
    if (!symbols_read_image(image, &module->symbols, &why))
        fake_crash(why.chars);
    const struct symbol_list *kernels = &module->symbols.kernels;
    const struct symbol_list *variables = &module->symbols.variables;
    module->functions = calloc(kernels->count + 1, sizeof *module->functions);
    module->variables = calloc(variables->count + 1, sizeof *module->variables);
    if (!module->functions || !module->variables)
        fake_crash("out of memory");
    for (size_t i = 0; i < kernels->count; i++) {
        bool bounded = fake_is_hip && strcmp(kernels->items[i].name, "empty") == 0;
        module->functions[i] = (struct native_function){
            .self = &module->functions[i],
            .module = module,
            .symbol = &kernels->items[i],
            .attributes = {
                [CUDA_FUNCTION_BLOCK_THREADS] = bounded ? 256 : 1024,
                [CUDA_FUNCTION_REGISTERS] = 8,
                [CUDA_FUNCTION_BINARY_TARGET] = (int)fake_capability(fake_current()->device),
                [CUDA_FUNCTION_DYNAMIC_SHARED] = fake_is_hip ? SHARED_ON_HIP : SHARED_DEFAULT,
                [CUDA_FUNCTION_CARVEOUT] = -1}};
    }
    fake_control.lazy_functions += (long)kernels->count;
    for (size_t i = 0; i < variables->count; i++) {
        module->variables[i] =
            fake_allocate(variables->items[i].size + sizeof(int), fake_current(), true);
        *module->variables[i] = initial_value(image, variables->items[i].name, &why);
    }
}

/* The word "bogus" stands for a syntax error, and "laborious" for a long compilation. */
static int instantiate(const struct native_library *library, cuda_module *module) {
    struct image image;
    struct decompressor decompressor = {0};
    struct text why;
    text_clear(&why);
    unsigned capability = fake_capability(fake_current()->device);
    if (!fake_choose_image(blob_span(&library->container), capability, &image))
        return 209;
    if (image.kind == IMAGE_PTX && getenv("CUDA_DISABLE_PTX_JIT"))
        return 223;
    if (!decompress(&decompressor, &image, &why))
        fake_crash(why.chars);
    const char *ptx = image.kind == IMAGE_PTX ? span_string(image.payload, 0) : NULL;
    int code = !ptx ? 0 : image.version_major > 9 ? 222 : strstr(ptx, "bogus") ? 218 : 0;
    if (ptx && strstr(ptx, "laborious"))
        fake_wait_until(clock_now() + 300 * MILLISECOND);
    if (code)
        snprintf(library->log, library->log_size, "ptxas: %s",
                 code == 218 ? "unknown instruction 'bogus'" : "Unsupported .version");
    else
        fake_new_module(&image, module);
    decompressor_free(&decompressor);
    return code;
}

static void mark_loaded(cuda_function function) {
    fake_control.lazy_functions -= !function->loaded;
    function->loaded = true;
}

void fake_forget_module(cuda_module module) {
    for (size_t i = 0; i < module->symbols.kernels.count; i++)
        mark_loaded(&module->functions[i]);
    symbols_free(&module->symbols);
}

int cuLibraryLoadData(cuda_library *made, const void *image, int *keys, void **values,
                      unsigned count, int *library_keys, void **library_values,
                      unsigned library_count) {
    ENTER(NEEDS_DRIVER);
    if (library_count && (library_count > 1 || !library_values || library_keys[0] != 1))
        return 1;
    cuda_library library = *made = fake_new(FAKE_LIBRARY, sizeof *library, NULL);
    copy_image(image, &library->container);
    for (size_t i = 0; i < COUNT_OF(fake_control.jit_options); i++)
        fake_control.jit_options[i] = 0;
    for (unsigned i = 0; i < count; i++) {
        fake_control.jit_options[keys[i]] = (long)values[i] + 1;
        if (keys[i] == CUDA_JIT_ERRORS)
            library->log = values[i];
        if (keys[i] == CUDA_JIT_ERRORS_SIZE)
            library->log_size = (size_t)values[i];
        if (keys[i] == CUDA_JIT_REPORT)
            snprintf(values[i], 32, "ptxas info: Used 8 registers");
    }
    return 0;
}

int cuLibraryGetModule(cuda_module *module, cuda_library library) {
    ENTER(NEEDS_CONTEXT);
    int code = fake_check(&library->object, 400);
    while (library->modules && library->modules->object.dead)
        library->modules = library->modules->next;
    for (*module = library->modules; *module && !code; *module = (*module)->next)
        if (!(*module)->object.dead && (*module)->object.context == fake_current())
            return 0;
    if (code || (code = instantiate(library, module)))
        return code;
    (*module)->object.counted = false; /* it is the library's */
    fake_control.live[FAKE_MODULE]--;
    (*module)->next = library->modules;
    library->modules = *module;
    return 0;
}

int cuLibraryUnload(cuda_library library) {
    ENTER(IS_RELEASE | RUINS_CAPTURE);
    if (fake_check(&library->object, 400))
        return 400;
    for (cuda_module module = library->modules; module; module = module->next) {
        if (!module->object.dead)
            fake_wait_until(module->object.context->busy_until);
        fake_kill(&module->object);
    }
    fake_release(&library->object);
    blob_free(&library->container);
    return entry.injected;
}

int cuModuleLoadData(cuda_module *module, const void *image) {
    ENTER(NEEDS_CONTEXT);
    if (fake_control.ptx_code)
        return fake_control.ptx_code;
    struct native_library library = {0};
    copy_image(image, &library.container);
    int code = instantiate(&library, module);
    blob_free(&library.container);
    return code;
}

int cuModuleUnload(cuda_module module) {
    ENTER(IS_RELEASE | RUINS_CAPTURE);
    int code = fake_check(&module->object, 400);
    if (code)
        return code;
    fake_wait_until(module->object.context->busy_until);
    fake_release(&module->object);
    return entry.injected;
}

/* A real load waits for the running kernels: in the call, or on the GPU. FAKE_LOADS_WAIT is "call"
 * or "gpu". */
static void wait_as_a_load_does(cuda_function function) {
    const char *where = getenv("FAKE_LOADS_WAIT");
    if (!where)
        return;
    function->loaded_at = function->module->object.context->busy_until;
    fake_wait_until(
        later(strcmp(where, "call") == 0 ? function->loaded_at : 0, clock_now() + MILLISECOND));
}

int cuModuleGetFunction(cuda_function *function, cuda_module module, const char *name) {
    ENTER(NEEDS_DRIVER);
    int code = fake_check(&module->object, 400);
    const struct symbol *symbol = symbol_find(&module->symbols.kernels, name);
    if (code || !symbol)
        return code ? code : 500;
    *function = &module->functions[symbol - module->symbols.kernels.items];
    if (!(*function)->loaded)
        wait_as_a_load_does(*function);
    mark_loaded(*function);
    return 0;
}

/* Unlike the real one, it ends with the context. */
int cuLibraryGetKernel(cuda_function *kernel, cuda_library library, const char *name) {
    cuda_module module = NULL;
    int code = cuLibraryGetModule(&module, library);
    return code ? code : cuModuleGetFunction(kernel, module, name);
}

int *fake_variable(cuda_module module, const char *name) {
    const struct symbol *symbol = symbol_find(&module->symbols.variables, name);
    return symbol ? module->variables[symbol - module->symbols.variables.items] : NULL;
}

int cuModuleGetGlobal_v2(cuda_address *address, size_t *size, cuda_module module,
                         const char *name) {
    ENTER(NEEDS_DRIVER);
    int code = fake_check(&module->object, 400);
    *address = (uintptr_t)fake_variable(module, name);
    if (code || !*address)
        return code ? code : 500;
    *size = symbol_find(&module->symbols.variables, name)->size;
    return 0;
}

int cuModuleGetFunctionCount(unsigned *count, cuda_module module) {
    ENTER(NEEDS_DRIVER);
    *count = (unsigned)module->symbols.kernels.count;
    return fake_control.version < 12040 ? 801 : fake_check(&module->object, 400);
}

int cuModuleEnumerateFunctions(cuda_function *functions, unsigned count, cuda_module module) {
    ENTER(NEEDS_DRIVER);
    for (unsigned i = 0; i < count; i++)
        functions[i] = &module->functions[i];
    return fake_check(&module->object, 400);
}

int cuLibraryGetKernelCount(unsigned *count, cuda_library library) {
    cuda_module module = NULL;
    int code = cuLibraryGetModule(&module, library);
    return code ? code : cuModuleGetFunctionCount(count, module);
}

int cuLibraryEnumerateKernels(cuda_function *kernels, unsigned count, cuda_library library) {
    cuda_module module = NULL;
    int code = cuLibraryGetModule(&module, library);
    return code ? code : cuModuleEnumerateFunctions(kernels, count, module);
}

int cuFuncLoad(cuda_function function) {
    ENTER(NEEDS_DRIVER);
    mark_loaded(function);
    return fake_check(&function->module->object, 400);
}
