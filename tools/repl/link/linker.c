/* Finds what an input's PTX uses of earlier inputs, of libdevice and of the C++ runtime. */
#include "tools/repl/link/linker.h"

#include "fatbin/format/nvidia/link_symbols.h"
#include "tools/repl/link/cxx_runtime.h"
#include "tools/repl/link/function_addresses.h"
#include "tools/repl/link/libdevice.h"
#include "tools/repl/prompt_message.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A name has one definition at a time, so the newest is the one that has not been undone. */
static struct ptx_source *newest;
static const void *clang_code;
static atomic_bool mutable_is_visible;

static void keep(struct ptx_source *source) {
    source->older = newest;
    newest = source;
}

static bool is_newest(struct span ptx) {
    return newest && span_equals(blob_span(&newest->text), ptx);
}

void linker_add_source(struct span ptx, const void *clang) {
    struct ptx_source *source = is_newest(ptx) ? NULL : ptx_source_new(ptx);
    clang_code = clang ? clang : clang_code;
    if (source && source->by_name.size)
        keep(source);
    else
        ptx_source_free(source);
}

void linker_note_that_mutable_is_visible(void) {
    mutable_is_visible = true;
}

static void add_trouble(struct link *link, const struct text *line) {
    struct text all;
    text_clear(&all);
    text_add(&all, "%s%s%s", link->trouble ? link->trouble : "", link->trouble ? "\n" : "",
             line->chars);
    free(link->trouble);
    link->trouble = strdup(all.chars);
}

void link_refuse(struct link *link, const char *format, ...) {
    struct text line;
    va_list args;
    va_start(args, format);
    text_clear(&line);
    text_add_va(&line, format, args);
    va_end(args);
    add_trouble(link, &line);
    link->is_refused = true;
}

static void report(struct link *link, struct span name, const char *problem, bool refuses) {
    struct text line;
    text_clear(&line);
    text_add(&line, "its input uses ");
    text_add_symbol(&line, name);
    text_add(&line, ", %s", problem);
    add_trouble(link, &line);
    link->is_refused |= refuses;
}

/* PTX does not say what is constant, but the compiler's own data is known by its names. Shared
 * memory belongs to a block, and so to one kernel. */
static bool may_be_copied(const struct ptx_source *source, const struct item *item) {
    static const char *const prefixes[] = {
        "_$_",        "$",        "__unnamed_", "__const",   "__func__", "_ZT",      "__PRETTY_",
        "__FUNCTION", "switch_$", "str",        "threadIdx", "blockIdx", "blockDim", "gridDim"};
    return item_is_code(item) || item->kind == ITEM_SHARED || source->is_library ||
           (mutable_is_visible && !item->is_extern && !item_is_mutable(item)) ||
           (!item->is_visible && span_starts_with_any(item->name, prefixes, COUNT_OF(prefixes))) ||
           span_starts_with(item->name, "_ZT");
}

static struct link_use find_visible(struct span name) {
    for (const struct ptx_source *source = newest; source; source = source->older) {
        const struct item *item = ptx_source_find(source, name);
        if (item && item->is_visible && item_is_definition(item))
            return (struct link_use){source, item, 0};
    }
    return (struct link_use){0};
}

/* All that the source lacks of libdevice is compiled at once. */
static void compile_from_libdevice(struct link *link, const struct ptx_source *source) {
    struct blob names = {0};
    struct blob ptx = {0};
    struct text why;
    const struct item *item = NULL;
    text_clear(&why);
    for (size_t i = 0; (item = ptx_source_item(source, i)); i++)
        if (item->is_extern && span_starts_with(item->name, "__nv_") &&
            !find_visible(item->name).item) {
            blob_append(&names, item->name);
            blob_append_zeros(&names, 1);
        }
    struct ptx_source *library =
        libdevice_compile(blob_span(&names), link->own, clang_code, &ptx, &why)
            ? ptx_source_new(blob_span(&ptx))
            : NULL;
    if (library) {
        library->is_library = true;
        keep(library);
    } else if (why.length) {
        add_trouble(link, &why);
    }
    blob_free(&names);
    blob_free(&ptx);
}

static bool bind_variable(struct link *link, struct link_use *use) {
    struct link_binding binding = {0};
    if (!link->locate(use->item->name, &binding))
        return false;
    blob_append(&link->bindings, SPAN_OF(&binding));
    use->binding = link->bindings.size / sizeof binding;
    link->binds_constant |= use->item->kind == ITEM_CONSTANT;
    return true;
}

static const struct link_use *find_use(const struct link *link, const struct item *item) {
    const struct link_use *use = NULL;
    for (size_t i = 0; (use = blob_item(&link->uses, i, sizeof *use)); i++)
        if (use->item == item ||
            (item->is_extern && use->item->is_extern && span_equals(item->name, use->item->name)))
            return use;
    return NULL;
}

/* Once host code has named a variable, clang defines it again in each later input. */
static bool repeats_a_variable(const struct link *link, const struct item *item) {
    return (item->kind == ITEM_GLOBAL || item->kind == ITEM_CONSTANT) && !find_use(link, item) &&
           link->locate(item->name, NULL);
}

static const struct link_use *add_use(struct link *link, struct link_use use) {
    const struct item *item = use.item;
    const struct link_use *known = find_use(link, item);
    if (known)
        return known;
    bool is_foreign = use.source != link->own || item->is_extern;
    if (!is_foreign && repeats_a_variable(link, item))
        bind_variable(link, &use);
    else if (item->is_extern && item_is_code(item) && !driver_defines(item->name))
        report(link, item->name,
               span_starts_with(item->name, "__nv_")
                   ? "which could not be had from libdevice."
                   : "which is not defined in that input or in one before it.\nDefine it first, or "
                     "make it inline.",
               false);
    else if (is_foreign && !may_be_copied(use.source, item) && !driver_defines(item->name) &&
             !bind_variable(link, &use) && !item_is_mutable(item) &&
             (item->is_extern || item->kind != ITEM_CONSTANT)) /* which nobody could change */
        report(link, item->name,
               "a variable of another input that the host does not know of.\nMake it a global "
               "__device__ variable, or define it in the same input.",
               true);
    struct link_use *added = blob_add_item(&link->uses, sizeof use);
    if (added)
        *added = use;
    return added;
}

const struct link_use *link_use_of(struct link *link, const struct ptx_source *source,
                                   struct span name) {
    const struct item *item = ptx_source_find(source, name);
    if (!item)
        return NULL;
    /* A function that the source defines serves as well as any other copy. */
    bool is_shared_name = item->is_extern || (item->is_visible && !item_is_code(item));
    struct link_use use = is_shared_name ? find_visible(name) : (struct link_use){0};
    if (!use.item && item->is_extern && !find_use(link, item)) {
        const char *built_in = cxx_runtime_ptx(name);
        if (built_in)
            linker_add_source(span_of_string(built_in), NULL);
        else if (span_starts_with(name, "__nv_"))
            compile_from_libdevice(link, source);
        use = find_visible(name);
    }
    return add_use(link, use.item ? use : (struct link_use){source, item, 0});
}

void link_begin(struct link *link, struct span ptx, variable_locator *locate) {
    struct ptx_source *own = is_newest(ptx) ? newest : ptx_source_new(ptx);
    link->own = own;
    link->locate = locate;
    if (!own)
        link_refuse(link, "out of memory.");
    else if (own != newest)
        keep(own);
}

struct span link_header(const struct link *link) {
    struct span header = {link->own->text.data, 0};
    const struct item *item = NULL;
    for (size_t i = 0; (item = ptx_source_item(link->own, i)) && item->kind == ITEM_HEADER; i++)
        header.size = (size_t)(item->text.data - header.data) + item->text.size;
    return header;
}

/* With -fgpu-rdc on the device side alone, a name of internal linkage gets a suffix there. */
static const struct item *find_registered(const struct ptx_source *source, const char *name) {
    const struct item *item = ptx_source_find(source, span_of_string(name));
    if (item && item_is_definition(item))
        return item;
    for (size_t i = 0; (item = ptx_source_item(source, i)); i++) {
        struct span suffix = span_from(item->name, strlen(name));
        if (item_is_definition(item) && span_starts_with(item->name, name) &&
            (span_starts_with(suffix, "__intern__") || span_starts_with(suffix, "__static__")))
            return item;
    }
    return NULL;
}

static char *linked_name(const struct link *link, const struct link_use *use) {
    struct blob name = {0};
    link_add_name(link, use, &name);
    blob_append_zeros(&name, 1);
    if (name.failed)
        blob_free(&name);
    return (char *)name.data;
}

/* The device side instantiates a template once, even if the host's instance has been undone. */
char *link_want(struct link *link, const char *name, bool is_kernel) {
    const struct ptx_source *source = link->own;
    const struct item *item = NULL;
    while (source && !(item = find_registered(source, name)) && is_kernel)
        source = source->older;
    if (!item)
        return NULL;
    struct link_use use = {source, item, 0};
    if (!find_use(link, item))
        blob_append(&link->uses, SPAN_OF(&use));
    link->borrows_kernel |= source != link->own;
    return linked_name(link, &use);
}

static bool has_function_pointers(const struct ptx_source *source, const struct item *item) {
    size_t at = 0;
    for (struct ptx_name name;
         item->name.size && (name = ptx_next_name(item->text, &at)).word.size;) {
        const struct item *named = ptx_source_find(source, name.word);
        if (named ? ptx_takes_function_address(item, name, named) : name.is_called)
            return true;
    }
    return false;
}

static bool lacks_something(const struct link *link) {
    const struct item *item = NULL;
    for (size_t i = 0; (item = ptx_source_item(link->own, i)); i++)
        if (item->is_extern
                ? !driver_defines(item->name) && item->kind != ITEM_SHARED
                : repeats_a_variable(link, item) || has_function_pointers(link->own, item))
            return true;
    return link->borrows_kernel;
}

uint64_t link_function_address(struct link *link, const struct link_use *use) {
    uint64_t address = function_address((struct addressed_function){use->source, use->item, link});
    link->uses.failed |= !address;
    return address;
}

const struct link_use *link_unknown_function(struct link *link) {
    const struct ptx_source *source = unknown_function_source();
    link->uses.failed |= !source;
    return source ? link_use_of(link, source, span_of_string(UNKNOWN_FUNCTION)) : NULL;
}

static void take_address(struct link *link, const struct link_use *use) {
    if (use->item->is_extern && driver_defines(use->item->name))
        report(
            link, use->item->name,
            "a function of the driver that has no address.\nCall it from a function of your own.",
            true);
    else
        link_function_address(link, use);
}

/* `use` is a copy, since the list grows. */
static void follow_use(struct link *link, struct link_use use) {
    size_t at = 0;
    for (struct ptx_name name;
         !use.binding && (name = ptx_next_name(use.item->text, &at)).word.size;) {
        const struct link_use *used = link_use_of(link, use.source, name.word);
        if (!used && name.is_called)
            link->calls_indirectly = link_unknown_function(link);
        else if (used && ptx_takes_function_address(use.item, name, used->item))
            take_address(link, used);
        else if (used && used->binding && !item_is_code(use.item))
            report(link, name.word,
                   "a variable of another input, in an initial value.\nSet that from a kernel, or "
                   "define both in one input.",
                   true);
    }
}

/* What the registered symbols do not reach is left out. */
static void follow_uses(struct link *link) {
    const struct link_use *use = NULL;
    const struct addressed_function *function = NULL;
    size_t copied = 0;
    for (size_t i = 0; (use = blob_item(&link->uses, i, sizeof *use)); i++) {
        follow_use(link, *use);
        while (link->calls_indirectly && (function = addressed_function(copied))) {
            if (function->item)
                link_use_of(link, function->source, function->item->name);
            copied++;
        }
    }
}

static void list_variable(struct link *link, const struct link_use *use) {
    const struct item *item = use->item;
    struct link_variable *variable =
        item_is_mutable(item) && !use->binding && !use->source->is_library
            ? blob_add_item(&link->variables, sizeof *variable)
            : NULL;
    if (!variable)
        return;
    *variable = (struct link_variable){
        strndup((const char *)item->name.data, item->name.size), linked_name(link, use),
        item_size(item), item->kind == ITEM_CONSTANT && !link->binds_constant, item->is_managed};
    link->variables.failed |= !variable->name || !variable->linked_name;
}

static void list_variables(struct link *link, bool is_linked) {
    const struct link_use *use = NULL;
    const struct item *item = NULL;
    for (size_t i = 0; is_linked && (use = blob_item(&link->uses, i, sizeof *use)); i++)
        list_variable(link, use);
    for (size_t i = 0; !is_linked && link->own && (item = ptx_source_item(link->own, i)); i++)
        list_variable(link, &(struct link_use){link->own, item, 0});
}

bool link_finish(struct link *link, struct blob *ptx) {
    bool links = link->own && lacks_something(link);
    if (links)
        follow_uses(link);
    if (links && !link->is_refused)
        link_write(link, ptx);
    if (!link->is_refused)
        list_variables(link, links);
    if (link->uses.failed || link->bindings.failed || link->variables.failed || ptx->failed)
        link_refuse(link, "out of memory.");
    blob_free(&link->uses);
    if (link->trouble) /* or each kernel that calls through a pointer would have it too */
        function_addresses_forget(link);
    link->functions_version = function_addresses_version();
    return links && !link->is_refused;
}

bool link_has_old_functions(const struct link *link) {
    return link->calls_indirectly && link->functions_version != function_addresses_version();
}

void link_free(struct link *link) {
    const struct link_variable *variable = NULL;
    function_addresses_forget(link);
    for (size_t i = 0; (variable = blob_item(&link->variables, i, sizeof *variable)); i++) {
        free(variable->name);
        free(variable->linked_name);
    }
    blob_free(&link->variables);
    blob_free(&link->bindings);
    free(link->trouble);
}
