/* Works out the C types of a kernel's parameters, from its C++ signature and from its images. */
#include "tools/cli/embed/skeleton_params.h"

#include "fatbin/format/signature.h"
#include "tools/cli/common/command.h"

enum {
    POINTER_SIZE = 8
};

/* As the demangler spells them. C has no such name for bool. */
static const struct typed_param builtins[] = {{"INTEGER", "char", 1, false},
                                              {"INTEGER", "signed char", 1, false},
                                              {"INTEGER", "unsigned char", 1, false},
                                              {"INTEGER", "short", 2, false},
                                              {"INTEGER", "unsigned short", 2, false},
                                              {"INTEGER", "int", 4, false},
                                              {"INTEGER", "unsigned int", 4, false},
                                              {"INTEGER", "long", 8, false},
                                              {"INTEGER", "unsigned long", 8, false},
                                              {"INTEGER", "long long", 8, false},
                                              {"INTEGER", "unsigned long long", 8, false},
                                              {"FLOAT", "float", 4, false},
                                              {"FLOAT", "double", 8, false}};

static const struct typed_param any_pointer = {"ADDRESS", "", POINTER_SIZE, false};

static const struct typed_param *find_builtin(struct span type) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (span_is(type, builtins[i].type))
            return &builtins[i];
    return NULL;
}

static bool remove_suffix(struct span *type, const char *suffix) {
    size_t size = strlen(suffix);
    bool has_it = type->size > size && span_is(span_from(*type, type->size - size), suffix);
    type->size -= has_it ? size : 0;
    return has_it;
}

/* Its size is 0 for a type that the name alone does not describe. */
static struct typed_param param_of_type(struct span type) {
    remove_suffix(&type, " restrict");
    remove_suffix(&type, " const");
    if (span_is(type, "bool"))
        return (struct typed_param){"BOOL", "", 1, false};
    if (remove_suffix(&type, "&"))
        return any_pointer;
    bool is_pointer = remove_suffix(&type, "*");
    bool is_const = remove_suffix(&type, " const");
    const struct typed_param *builtin = find_builtin(type);
    if (!is_pointer)
        return builtin ? *builtin : (struct typed_param){0};
    return builtin ? (struct typed_param){is_const ? "CONST_POINTER" : "POINTER", builtin->type,
                                          POINTER_SIZE, false}
                   : any_pointer;
}

/* PTX writes .u32 for an int too, so the sign is not known. */
static struct typed_param param_of_image(enum param_kind kind, uint32_t size) {
    static const char *const integers[] = {[1] = "uint8_t", [2] = "uint16_t", [4] = "uint32_t"};
    if (kind == PARAM_INTEGER && size < COUNT_OF(integers) && integers[size])
        return (struct typed_param){"INTEGER", integers[size], size, false};
    if (kind == PARAM_INTEGER && size == POINTER_SIZE)
        return (struct typed_param){"WORD", "", size, false};
    if (kind == PARAM_FLOAT && (size == 4 || size == 8))
        return (struct typed_param){"FLOAT", size == 4 ? "float" : "double", size, false};
    if (kind == PARAM_POINTER && size == POINTER_SIZE)
        return any_pointer;
    return (struct typed_param){kind == PARAM_STRUCT ? "STRUCT" : "BYTES", NULL, size, false};
}

static void add_param(struct blob *params, struct typed_param param) {
    *(struct typed_param *)or_exit(blob_add_item(params, sizeof param)) = param;
}

/* False if the signature and the images do not agree, or do not give every size. */
static bool read_signature(const struct symbol *kernel, struct blob *params) {
    struct span rest = signature_split(kernel->demangled).params;
    struct cursor sizes = cursor_at(blob_span(&kernel->params), 0);
    bool has_list = rest.size;
    size_t index = 0;
    for (struct span type; signature_take_param(&rest, &type); index++) {
        struct typed_param param = param_of_type(type);
        uint32_t size = kernel->params_known ? cursor_u32(&sizes) : param.size;
        enum param_kind kind = symbol_param_kind(kernel, index);
        bool is_named = is_identifier_char(type.data[type.size - 1]) || span_find(type, "<");
        if (size == 0 || (param.size && param.size != size))
            return false;
        add_param(params, param.size
                              ? param
                              : param_of_image(!kind && is_named ? PARAM_STRUCT : kind, size));
    }
    return has_list && !(kernel->params_known && cursor_more(&sizes));
}

bool typed_params_read(const struct symbol *kernel, struct blob *params) {
    if (kernel->demangled && read_signature(kernel, params))
        return true;
    params->size = 0;
    struct cursor sizes = cursor_at(blob_span(&kernel->params), 0);
    for (size_t i = 0; cursor_more(&sizes); i++)
        add_param(params, param_of_image(symbol_param_kind(kernel, i), cursor_u32(&sizes)));
    return kernel->params_known;
}
