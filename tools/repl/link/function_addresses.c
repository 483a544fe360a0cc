/* Gives each device function one address for the whole session. */
#include "tools/repl/link/function_addresses.h"

static struct blob functions;
static unsigned version;

static struct addressed_function *function_at(size_t index) {
    return blob_item(&functions, index, sizeof(struct addressed_function));
}

const struct addressed_function *addressed_function(size_t index) {
    return function_at(index);
}

/* Each input may have its own copy of an inline or static function. But a local name with a '$' is
 * one that the compiler has made up, and another input may use it for something else. */
static bool is_same_function(const struct item *left, const struct item *right) {
    return left == right || (span_equals(left->name, right->name) &&
                             (left->is_visible || !span_find(left->name, "$")));
}

uint64_t function_address(struct addressed_function function) {
    const struct addressed_function *known = NULL;
    size_t index = 0;
    while ((known = function_at(index)) &&
           !(known->item && is_same_function(known->item, function.item)))
        index++;
    if (!known) {
        blob_append(&functions, SPAN_OF(&function));
        version++;
    }
    return functions.failed ? 0 : FIRST_FUNCTION_ADDRESS + 8 * index;
}

void function_addresses_forget(const struct link *link) {
    struct addressed_function *function = NULL;
    for (size_t i = 0; (function = function_at(i)); i++)
        if (function->link == link) {
            *function = (struct addressed_function){0};
            version++;
        }
}

unsigned function_addresses_version(void) {
    return version;
}

static void add_string(struct blob *ptx, const char *name, const char *text) {
    blob_print(ptx, ".global .b8 %s[%zu] = {", name, strlen(text) + 1);
    for (; *text; text++)
        blob_print(ptx, "%d, ", *text);
    blob_print(ptx, "0};\n");
}

const struct ptx_source *unknown_function_source(void) {
    static const struct ptx_source *source;
    if (source)
        return source;
    struct blob ptx = {0};
    add_string(&ptx, "$file", "fatrt");
    add_string(&ptx, "$function", "a call through a pointer");
    add_string(&ptx, "$condition", "it points to a function that the kernel was linked with");
    blob_print(&ptx, ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, "
                     ".param .b64 d, .param .b64 e);\n"
                     ".func " UNKNOWN_FUNCTION "()\n{\n"
                     ".reg .b64 %%text<3>; .param .b64 condition; .param .b64 file;\n"
                     ".param .b32 line; .param .b64 function; .param .b64 width;\n"
                     "cvta.global.u64 %%text0, $condition; cvta.global.u64 %%text1, $file;\n"
                     "cvta.global.u64 %%text2, $function;\n"
                     "st.param.b64 [condition], %%text0; st.param.b64 [file], %%text1;\n"
                     "st.param.b32 [line], 0; st.param.b64 [function], %%text2;\n"
                     "st.param.b64 [width], 1;\n"
                     "call __assertfail, (condition, file, line, function, width); trap;\n}\n");
    source = ptx.failed ? NULL : ptx_source_new(blob_span(&ptx));
    blob_free(&ptx);
    return source;
}
