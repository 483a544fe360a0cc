/* Changes the device variables in an input's LLVM modules, and their shadows on the host. */
#include "tools/repl/llvm/variables.h"

#include "tools/repl/input.h"
#include "tools/repl/link/linker.h"
#include "tools/repl/llvm/managed_uses.h"

#include <stdlib.h>

enum {
    GLOBAL_SPACE = 1,
    SHARED_SPACE = 3,
    CONSTANT_SPACE = 4
};

static bool take_managed_mark(llvm_value variable) {
    const char *section = llvm.GetSection(variable);
    bool is_marked = section && strcmp(section, MANAGED_SECTION) == 0;
    if (is_marked)
        llvm.SetSection(variable, "");
    return is_marked;
}

/* Whether a kernel or the host can change it. To LLVM every __constant__ is constant, but in an
 * interpreter only a function's const variables are internal. The compiler's own data has no
 * mangled name. */
static bool is_mutable(llvm_value variable) {
    struct span name = llvm_name_of(variable);
    unsigned space = llvm.GetPointerAddressSpace(llvm.TypeOf(variable));
    if (llvm.GetLinkage(variable) == LLVM_AVAILABLE_EXTERNALLY_LINKAGE)
        return false;
    if (llvm.IsExternallyInitialized(variable))
        return true;
    if (!span_starts_with(name, "_Z"))
        return false;
    return space == CONSTANT_SPACE ? llvm.GetLinkage(variable) == LLVM_INTERNAL_LINKAGE &&
                                         !span_starts_with(name, "_ZZ")
                                   : space == GLOBAL_SPACE && !llvm.IsGlobalConstant(variable);
}

/* A static variable gets a suffix once host code has named it. The device code before that still
 * has the plain name, even in the same input. */
static void remove_suffix(llvm_module module, llvm_value variable) {
    struct span name = llvm_name_of(variable);
    const uint8_t *suffix = span_find(name, "__static__");
    char *plain = suffix ? strndup((const char *)name.data, (size_t)(suffix - name.data)) : NULL;
    llvm_value other = plain ? llvm.GetNamedGlobal(module, plain) : NULL;
    if (other) {
        llvm.ReplaceAllUsesWith(other, variable);
        llvm.DeleteGlobal(other);
    }
    if (plain)
        llvm.SetValueName2(variable, plain, strlen(plain));
    free(plain);
}

static void annotate_as_managed(llvm_module module, llvm_value variable) {
    llvm_context context = llvm.GetModuleContext(module);
    llvm_value fields[] = {variable, llvm.MDStringInContext(context, "managed", strlen("managed")),
                           llvm.ConstInt(llvm.IntTypeInContext(context, 32), 1, false)};
    llvm.AddNamedMetadataOperand(module, "nvvm.annotations",
                                 llvm.MDNodeInContext(context, fields, COUNT_OF(fields)));
}

/* clang defines a static, inline or template variable again in each input that uses it, and its
 * optimizer would take that input's uses for all. The linker keeps one copy of a visible one. */
static void prepare_device(llvm_module module) {
    linker_note_that_mutable_is_visible();
    for (llvm_value next = llvm.GetFirstGlobal(module); next; next = llvm.GetNextGlobal(next)) {
        bool is_managed = take_managed_mark(next);
        remove_suffix(module, next);
        if (llvm.IsDeclaration(next))
            continue;
        if (is_managed)
            annotate_as_managed(module, next);
        if (is_mutable(next)) {
            llvm.SetLinkage(next, LLVM_EXTERNAL_LINKAGE);
            llvm.SetExternallyInitialized(next, true);
        } else if (llvm.GetPointerAddressSpace(llvm.TypeOf(next)) == SHARED_SPACE &&
                   llvm.GetLinkage(next) == LLVM_INTERNAL_LINKAGE) {
            llvm.SetLinkage(next, LLVM_WEAK_LINKAGE);
        }
    }
}

/* clang hides a shadow from later inputs. A weak one is found by them, and stays the only one if
 * they define it again. */
static void export_shadows(llvm_module module) {
    llvm_value registration = llvm.GetNamedFunction(module, "__cudaRegisterVar");
    for (llvm_use use = registration ? llvm.GetFirstUse(registration) : NULL; use;
         use = llvm.GetNextUse(use)) {
        llvm_value call = llvm.IsAInstruction(llvm.GetUser(use));
        llvm_value shadow = call && llvm.GetNumOperands(call) > 1
                                ? llvm.IsAGlobalValue(llvm.GetOperand(call, 1))
                                : NULL;
        if (shadow && llvm.GetLinkage(shadow) == LLVM_INTERNAL_LINKAGE)
            llvm.SetLinkage(shadow, LLVM_WEAK_LINKAGE);
    }
}

/* The declaration of an earlier input's variable does not have the mark. */
static void prepare_host(llvm_module module) {
    struct blob managed = {0};
    export_shadows(module);
    for (llvm_value next = llvm.GetFirstGlobal(module); next; next = llvm.GetNextGlobal(next))
        if (take_managed_mark(next) ||
            (llvm.IsDeclaration(next) && input_has_managed(llvm_name_of(next))))
            blob_append(&managed, SPAN_OF(&next));
    if (managed.size)
        managed_uses_redirect(module, &managed);
    blob_free(&managed);
}

void variables_prepare(llvm_module module) {
    if (after_prefix(llvm.GetTarget(module), "nvptx"))
        prepare_device(module);
    else
        prepare_host(module);
}
