/* Finds what makes the driver refuse an image on any GPU, though it is not damaged. The rules for
 * PTX are those of ptxas 13.0. */
#include "fatbin/inspect/check/flaws.h"

#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/inspect/check/releases.h"
#include "fatbin/inspect/elf/elf_file.h"

#include <stdlib.h>

enum {
    FIRST_PTX_WITH_SUFFIX_A = 80,
    FIRST_PTX_WITH_SUFFIX_F = 88,
    MAX_SEARCHED_FUNCTIONS = 64
};

static bool is_provided_by_driver(struct span name) {
    static const char *const prefixes[] = {"cnp", "__cuda_", "cudaGraphKernelNode"};
    return span_is(name, "vprintf") || span_is(name, "vfprintf") || span_is(name, "malloc") ||
           span_is(name, "free") || span_is(name, "__assertfail") || span_is(name, "__profile") ||
           span_is(name, "cudaGraphLaunch") || span_is(name, "cudaGraphSetConditional") ||
           span_starts_with_any(name, prefixes, COUNT_OF(prefixes));
}

static bool check_target(const struct image *ptx, struct text *why) {
    uint32_t version = 10U * ptx->version_major + ptx->version_minor;
    const struct target *target = &ptx->target;
    struct capability known = capability_of(target->number);
    uint32_t first = target->suffix == 'f'   ? FIRST_PTX_WITH_SUFFIX_F
                     : target->suffix == 'a' ? FIRST_PTX_WITH_SUFFIX_A
                                             : 0;
    first = known.first_ptx > first ? known.first_ptx : first;
    if (!ptx_version_exists(version))
        return refuse(why, "PTX has no version %u.%u", ptx->version_major, ptx->version_minor);
    if (driver_for_ptx(version) == FATRT_DRIVER_UNKNOWN || target->number < 20)
        return true;
    if (!known.number || (target->suffix && target->number < (target->suffix == 'a' ? 90 : 100)))
        return refuse(why, "PTX has no target %s", target_name(target).chars);
    return version >= first ||
           refuse(why, "its target %s needs PTX version %u.%u, and it states %u.%u",
                  target_name(target).chars, first / 10, first % 10, ptx->version_major,
                  ptx->version_minor);
}

static bool check_header(const struct image *ptx, struct text *why) {
    static const char *const options[] = {
        "sm_", "compute_", "debug", "texmode_unified", "texmode_independent", "map_f64_to_f32"};
    struct cursor cursor = cursor_at(ptx->payload, 0);
    struct span token;
    ptx_next_token(&cursor);
    ptx_next_token(&cursor);
    while (span_is(token = ptx_next_token(&cursor), ".target") || span_is(token, ",")) {
        struct span word = span_at_most(ptx_next_token(&cursor), 64);
        if (!span_starts_with_any(word, options, COUNT_OF(options)))
            return refuse(why, ".target has no option %.*s", (int)word.size, word.data);
    }
    if (span_is(token, ".address_size") && !span_is(ptx_next_token(&cursor), "64"))
        return refuse(why, "its addresses do not have 64 bits");
    return check_target(ptx, why);
}

struct function {
    struct span name;
    bool is_defined;
};

static int compare_functions(const void *left, const void *right) {
    return span_compare(((const struct function *)left)->name,
                        ((const struct function *)right)->name);
}

/* After `.func`: attributes, the results, the name and the parameters, up to the body or the
 * semicolon. */
static struct function read_function(struct cursor *cursor) {
    struct function function = {0};
    struct span token;
    size_t depth = 0;
    while ((token = ptx_next_token(cursor)).size && !span_is(token, ";") && !span_is(token, "{")) {
        if (!depth && !function.name.size && !strchr(".()", token.data[0]))
            function.name = token;
        function.is_defined |= span_is(token, ".pragma"); /* which only a definition has */
        depth += span_is(token, "(");
        depth -= depth && span_is(token, ")");
    }
    function.is_defined |= span_is(token, "{") && ptx_skip_block(cursor);
    return function;
}

static void list_functions(struct span text, struct blob *list) {
    struct cursor cursor = cursor_at(text, 0);
    for (struct span token; (token = ptx_next_token(&cursor)).size;) {
        struct function function = {0};
        if (span_is(token, "{"))
            ptx_skip_block(&cursor);
        else if (span_is(token, ".func"))
            function = read_function(&cursor);
        else if (span_is(token, ".alias"))
            function = (struct function){ptx_next_token(&cursor), true};
        if (function.name.size)
            blob_append(list, SPAN_OF(&function));
    }
}

/* A declaration alone is harmless, so the name must occur in a block. */
static bool is_used(struct span text, struct span name) {
    struct cursor cursor = cursor_at(text, 0);
    size_t depth = 0;
    for (struct span token; (token = ptx_next_token(&cursor)).size;) {
        if (depth && span_equals(token, name))
            return true;
        depth += span_is(token, "{");
        depth -= depth && span_is(token, "}");
    }
    return false;
}

static bool check_functions(struct span text, struct text *why) {
    struct blob list = {0};
    struct span missing = {0};
    list_functions(text, &list);
    struct function *functions = blob_item(&list, 0, sizeof *functions);
    size_t count = list.size / sizeof *functions;
    if (count)
        qsort(functions, count, sizeof *functions, compare_functions);
    for (size_t first = 0, end = 0, searched = 0; first < count && !missing.size; first = end) {
        bool is_defined = is_provided_by_driver(functions[first].name);
        for (; end < count && compare_functions(&functions[first], &functions[end]) == 0; end++)
            is_defined |= functions[end].is_defined;
        if (!is_defined &&
            (searched++ >= MAX_SEARCHED_FUNCTIONS || is_used(text, functions[first].name)))
            missing = span_at_most(functions[first].name, 200);
    }
    blob_free(&list);
    return !missing.size ||
           refuse(why, "it calls %.*s, which it does not define", (int)missing.size, missing.data);
}

/* The driver loads a relocatable cubin that needs nothing from another. */
static bool check_cubin(struct span bytes, struct text *why) {
    struct elf_file file = {0};
    GElf_Sym symbol;
    if (cursor_u16(&(struct cursor){.bytes = bytes, .at = offsetof(Elf64_Ehdr, e_type)}) != ET_REL)
        return true;
    struct elf_table table = elf_file_open(bytes, &file, why) ? elf_file_table(&file, SHT_SYMTAB)
                                                              : (struct elf_table){0};
    bool is_whole = true;
    for (size_t i = 1; is_whole && elf_table_symbol(&table, i, &symbol); i++) {
        const char *name = elf_table_name(&table, symbol.st_name);
        if (symbol.st_shndx == SHN_UNDEF && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL &&
            !is_provided_by_driver(span_of_string(name)))
            is_whole = refuse(why, "it is a relocatable cubin, and needs %.200s", name);
    }
    elf_end(file.elf);
    return is_whole;
}

enum flaw flaw_of(const struct image *plain, struct text *why) {
    struct image ptx;
    if (plain->kind == IMAGE_CUBIN)
        return check_cubin(plain->payload, why) ? FLAW_NONE : FLAW_UNLINKED;
    if (plain->kind != IMAGE_PTX)
        return FLAW_NONE;
    if (!ptx_describe(plain->payload, &ptx, why) || !check_header(&ptx, why))
        return FLAW_HEADER;
    return check_functions(plain->payload, why) ? FLAW_NONE : FLAW_UNLINKED;
}
