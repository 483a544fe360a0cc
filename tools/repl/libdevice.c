/* Compiles functions of NVIDIA's libdevice to PTX, with the interpreter's own LLVM. */
#include "tools/repl/libdevice.h"

#include "tools/preload/next_symbol.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/repl/cudart.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TRIPLE "nvptx64-nvidia-cuda"

/* LLVM's C interface, which is stable. */
typedef struct llvm_context *context;
typedef struct llvm_buffer *buffer;
typedef struct llvm_module *module;
typedef struct llvm_value *value;
typedef struct llvm_target *target;
typedef struct llvm_machine *machine;
typedef struct llvm_layout *layout;
typedef struct llvm_options *options;
typedef struct llvm_error *error;

enum {
    EXTERNAL_LINKAGE = 0,
    INTERNAL_LINKAGE = 8,
    USUAL_OPTIMIZATION = 2,
    ASSEMBLY_FILE = 0
};

#define LLVM_CALLS(X)                                                                              \
    X(context, ContextCreate, (void))                                                              \
    X(void, ContextDispose, (context))                                                             \
    X(int, CreateMemoryBufferWithContentsOfFile, (const char *, buffer *, char **))                \
    X(const char *, GetBufferStart, (buffer))                                                      \
    X(size_t, GetBufferSize, (buffer))                                                             \
    X(void, DisposeMemoryBuffer, (buffer))                                                         \
    X(void, DisposeMessage, (char *))                                                              \
    X(int, ParseBitcodeInContext, (context, buffer, module *, char **))                            \
    X(value, GetFirstFunction, (module))                                                           \
    X(value, GetNextFunction, (value))                                                             \
    X(value, GetNamedFunction, (module, const char *))                                             \
    X(int, IsDeclaration, (value))                                                                 \
    X(void, SetLinkage, (value, int))                                                              \
    X(void, SetTarget, (module, const char *))                                                     \
    X(int, GetTargetFromTriple, (const char *, target *, char **))                                 \
    X(machine, CreateTargetMachine,                                                                \
      (target, const char *, const char *, const char *, int, int, int))                           \
    X(void, DisposeTargetMachine, (machine))                                                       \
    X(layout, CreateTargetDataLayout, (machine))                                                   \
    X(void, SetModuleDataLayout, (module, layout))                                                 \
    X(void, DisposeTargetData, (layout))                                                           \
    X(options, CreatePassBuilderOptions, (void))                                                   \
    X(void, DisposePassBuilderOptions, (options))                                                  \
    X(error, RunPasses, (module, const char *, machine, options))                                  \
    X(void, ConsumeError, (error))                                                                 \
    X(int, TargetMachineEmitToMemoryBuffer, (machine, module, int, char **, buffer *))

static struct {
#define MEMBER(result, name, parameters) result(*name) parameters;
    LLVM_CALLS(MEMBER)
} llvm;

static bool find_llvm(const void *clang) {
    bool found = true;
#define FIND(result, name, parameters)                                                             \
    found = found && (llvm.name = (result(*) parameters)next_symbol("LLVM" #name, clang));
    LLVM_CALLS(FIND)
    return found;
}

static bool try_toolkit(const char *directory, int length, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%.*s/nvvm/libdevice/libdevice.10.bc", length, directory) <
               PATH_MAX &&
           access(path, R_OK) == 0;
}

/* In the toolkit that cudart came from, else in the one that the environment names. */
static bool find_libdevice(char path[PATH_MAX]) {
    const char *named[] = {getenv("CUDA_PATH"), getenv("CUDA_HOME"), getenv("CUDA_ROOT"),
                           "/usr/local/cuda"};
    const struct runtime *cudart = own_route(INDEX___cudaRegisterFatBinary).runtime;
    const char *library = cudart ? cudart->object.path : "";
    for (int length = (int)strlen(library); length-- > 0;)
        if (library[length] == '/' && try_toolkit(library, length, path))
            return true;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (named[i] && try_toolkit(named[i], (int)strlen(named[i]), path))
            return true;
    return false;
}

static machine create_machine(const struct ptx_source *model, char **message) {
    char processor[16] = "";
    char features[16] = "";
    char line[64];
    char major[4];
    char minor[4];
    target nvptx = NULL;
    const struct item *item = NULL;
    for (size_t i = 0; (item = ptx_source_item(model, i)) && item->kind == ITEM_HEADER; i++) {
        snprintf(line, sizeof line, "%.*s", (int)item->text.size, item->text.data);
        if (sscanf(line, ".target %15[a-z0-9_]", processor) != 1 &&
            sscanf(line, ".version %3[0-9].%3[0-9]", major, minor) == 2)
            snprintf(features, sizeof features, "+ptx%s%s", major, minor);
    }
    return llvm.GetTargetFromTriple(TRIPLE, &nvptx, message)
               ? NULL
               : llvm.CreateTargetMachine(nvptx, TRIPLE, processor, features, USUAL_OPTIMIZATION, 0,
                                          0);
}

static bool emit(module library, machine nvptx, struct span names, struct blob *ptx,
                 char **message) {
    buffer text = NULL;
    for (value next = llvm.GetFirstFunction(library); next; next = llvm.GetNextFunction(next))
        if (!llvm.IsDeclaration(next))
            llvm.SetLinkage(next, INTERNAL_LINKAGE);
    while (names.size) {
        value wanted = llvm.GetNamedFunction(library, (const char *)span_cut(&names, '\0').data);
        if (wanted)
            llvm.SetLinkage(wanted, EXTERNAL_LINKAGE);
    }
    layout sizes = llvm.CreateTargetDataLayout(nvptx);
    llvm.SetTarget(library, TRIPLE);
    llvm.SetModuleDataLayout(library, sizes);
    llvm.DisposeTargetData(sizes);
    options defaults = llvm.CreatePassBuilderOptions();
    error failure = llvm.RunPasses(library, "globaldce,default<O2>", nvptx, defaults);
    llvm.DisposePassBuilderOptions(defaults);
    if (failure)
        llvm.ConsumeError(failure);
    if (failure ||
        llvm.TargetMachineEmitToMemoryBuffer(nvptx, library, ASSEMBLY_FILE, message, &text))
        return false;
    blob_append(
        ptx, (struct span){(const uint8_t *)llvm.GetBufferStart(text), llvm.GetBufferSize(text)});
    llvm.DisposeMemoryBuffer(text);
    return !ptx->failed;
}

bool libdevice_compile(struct span names, const struct ptx_source *model, const void *clang,
                       struct blob *ptx, struct text *why) {
    char path[PATH_MAX];
    if (!find_libdevice(path))
        return refuse(why, "nvvm/libdevice/libdevice.10.bc, which has the math functions, was not "
                           "found.\nSet CUDA_PATH to the toolkit.");
    if (!find_llvm(clang))
        return refuse(why,
                      "the interpreter does not export LLVM's C interface, so libdevice's math "
                      "functions cannot be compiled.\nUse builtins such as __nvvm_sin_approx_f.");
    context world = llvm.ContextCreate();
    char *message = NULL;
    buffer bitcode = NULL;
    module library = NULL;
    machine nvptx = create_machine(model, &message);
    bool compiled = nvptx && !llvm.CreateMemoryBufferWithContentsOfFile(path, &bitcode, &message) &&
                    !llvm.ParseBitcodeInContext(world, bitcode, &library, &message) &&
                    emit(library, nvptx, names, ptx, &message);
    if (!compiled)
        refuse(why, "%s could not be compiled: %s.", path,
               message ? message : "LLVM gave no reason");
    llvm.DisposeMessage(message);
    llvm.DisposeMemoryBuffer(bitcode);
    llvm.ContextDispose(world); /* and its module */
    llvm.DisposeTargetMachine(nvptx);
    return compiled;
}
