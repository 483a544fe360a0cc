/* Demangles the kernels' names, and gives each kernel a C name for its typed launch. A name that
 * two kernels could have goes to neither, so adding a kernel never makes a call launch another. */
#include "tools/cli/embed/skeleton_names.h"

#include "fatbin/format/signature.h"
#include "tools/cli/common/command.h"
#include "tools/cli/trace/long_names.h"

#include <stdlib.h>
#include <time.h>
#include <zlib.h>

#define ANONYMOUS "(anonymous namespace)"

enum {
    MAX_DEMANGLED_SIZE = 16 << 10,
    MAX_C_NAME = 200,
    /* A crafted name uses up all the time that the demangler has, and an image can hold many. */
    MAX_WASTED_TIME = 2 * CLOCKS_PER_SEC
};

enum form {
    FORM_SHORT,
    FORM_WITH_PARAMS,
    FORM_WITH_CHECKSUM,
    FORM_COUNT
};

void demangle_kernels(struct symbol_list *kernels) {
    clock_t wasted = 0;
    for (size_t i = 0; i < kernels->count && wasted < MAX_WASTED_TIME; i++) {
        struct symbol *kernel = &kernels->items[i];
        char name[MAX_DEMANGLED_SIZE];
        if (!after_prefix(kernel->name, "_Z") || strlen(kernel->name) >= MAX_MANGLED_SIZE)
            continue;
        clock_t start = clock();
        if (demangle_long(kernel->name, name, sizeof name) == DEMANGLED_WHOLE)
            kernel->demangled = or_exit(strdup(name));
        else
            wasted += clock() - start;
    }
}

/* Adds the words of the text, with an underscore between each two. */
static void add_words(struct text *out, struct span text) {
    for (size_t size = 0; text.size; text = span_from(text, size ? size : 1)) {
        for (size = 0; size < text.size && is_identifier_char(text.data[size]);)
            size++;
        struct span word = text.data[0] == '*'   ? span_of_string("ptr")
                           : text.data[0] == '-' ? span_of_string("neg")
                                                 : span_at_most(text, size);
        if (word.size && out->length)
            text_put_string(out, "_");
        if (word.size)
            text_put(out, (const char *)word.data, word.size);
        if (span_starts_with(text, ANONYMOUS))
            size = strlen(ANONYMOUS);
    }
}

/* False if the kernel has no name of this form. */
static bool spell(const struct symbol *kernel, enum form form, struct text *out) {
    struct span symbol = span_of_string(kernel->name);
    struct signature signature =
        kernel->demangled ? signature_split(kernel->demangled) : (struct signature){.name = symbol};
    text_clear(out);
    add_words(out, signature.name);
    add_words(out, signature.template_args);
    if (form == FORM_WITH_PARAMS && !kernel->demangled)
        return false;
    if (form == FORM_WITH_PARAMS)
        add_words(out, span_is(signature.params, "()") ? span_of_string("void") : signature.params);
    if (form != FORM_WITH_CHECKSUM)
        return out->length && out->length <= MAX_C_NAME;
    if (out->length > MAX_C_NAME)
        out->length = MAX_C_NAME;
    text_add(out, "%s%08lx", out->length ? "_" : "", crc32_z(0, symbol.data, symbol.size));
    return true;
}

void c_names_collect(struct c_names *names, const struct symbol_list *kernels) {
    struct text name;
    *names = (struct c_names){0};
    for (size_t i = 0; i < kernels->count; i++)
        for (enum form form = 0; form < FORM_COUNT; form++)
            if (spell(&kernels->items[i], form, &name))
                string_set_add(string_set_find(&names->wanted, name.chars) ? &names->contested
                                                                           : &names->wanted,
                               name.chars);
    if (names->wanted.failed || names->contested.failed)
        or_exit(NULL);
}

const char *c_names_choose(const struct c_names *names, const struct symbol *kernel) {
    struct text name;
    for (enum form form = 0; form < FORM_COUNT; form++)
        if (spell(kernel, form, &name) && !string_set_find(&names->contested, name.chars))
            return string_set_find(&names->wanted, name.chars);
    return NULL;
}

void c_names_free(struct c_names *names) {
    string_set_free(&names->wanted);
    string_set_free(&names->contested);
}
