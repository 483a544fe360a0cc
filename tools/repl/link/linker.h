/* Links an input's PTX with what it uses of earlier inputs and of libdevice, which clang's
 * interpreter does not do. A function has no state, so it is copied in. A variable must stay one,
 * so the first input that uses it defines it, and the others have its address written in. For
 * function pointers see function_addresses.h. The caller keeps other threads out. */
#ifndef TOOLS_REPL_LINK_LINKER_H
#define TOOLS_REPL_LINK_LINKER_H

#include "tools/repl/link/ptx_source.h"
#include "util/text.h"

struct symbol;

struct link_binding {
    const struct symbol *variable;
    void *address;
    int error; /* if the address could not be had */
};

/* False if no such variable is registered. `binding` may be null. */
typedef bool variable_locator(struct span name, struct link_binding *binding);

/* What a name stands for in the linked code. */
struct link_use {
    const struct ptx_source *source;
    const struct item *item;
    size_t binding; /* its number among the bindings, from 1; else 0 */
};

/* A mutable variable that the linked code defines. The link owns the strings. */
struct link_variable {
    char *name, *linked_name;
    size_t size;
    bool is_constant, is_managed;
};

struct link {
    struct blob bindings, variables;
    char *trouble;   /* for the user, or null */
    bool is_refused; /* else the driver may yet know better */
    bool calls_indirectly;
    unsigned functions_version; /* of the function addresses that it knows */
    const struct ptx_source *own;

    /* Until link_finish. */
    variable_locator *locate;
    struct blob uses;
    bool binds_constant, borrows_kernel;
};

/* `clang` is an address in the interpreter, by which its LLVM is found. */
void linker_add_source(struct span ptx, const void *clang);

/* Says that each variable that can change is .visible, so that any other may be copied. */
void linker_note_that_mutable_is_visible(void);

void link_begin(struct link *link, struct span ptx, variable_locator *locate);

/* The PTX to begin another link with, which takes a kernel of this one as an earlier input's. */
struct span link_header(const struct link *link);

/* The name in the linked code of a symbol that the host registers, which the caller frees. Null if
 * there is no such symbol. */
char *link_want(struct link *link, const char *name, bool is_kernel);

/* Writes the linked code, or returns false if the input's own is all that is needed. */
bool link_finish(struct link *link, struct blob *ptx);

/* Whether it calls through a pointer, and the functions that have an address have changed since. */
bool link_has_old_functions(const struct link *link);

void link_refuse(struct link *link, const char *format, ...) PRINTF_LIKE(2);
void link_free(struct link *link);

/* For link_write.c. What `name` stands for within `source`; null if it is no item's name there. */
const struct link_use *link_use_of(struct link *link, const struct ptx_source *source,
                                   struct span name);
uint64_t link_function_address(struct link *link, const struct link_use *use);
const struct link_use *link_unknown_function(struct link *link);
void link_add_name(const struct link *link, const struct link_use *use, struct blob *out);
void link_write(struct link *link, struct blob *out);

#endif
