/* The objects that the interpreter's JIT has linked, one for each input that has code. LLVM lists
 * them for debuggers, with their final addresses. */
#ifndef TOOLS_REPL_JIT_H
#define TOOLS_REPL_JIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It is never freed. */
struct jit_object {
    struct jit_object *older;
    uintptr_t start, end;
    void (*module_ctor)(void); /* clang's registration code, or null */
    unsigned number;           /* that clang gave its module */
    struct input *input;       /* input.c's, under its lock */
};

/* Starts to follow the JIT of the LLVM that `code` belongs to or links with. It must come before
 * that JIT frees anything. */
void jit_attach(const void *code);

/* The object that overlaps the range, or null. Any thread may call it, also from within munmap. */
struct jit_object *jit_find(const void *start, size_t size);

/* From the newest on, for a caller that has just called jit_find. */
struct jit_object *jit_newest(void);

#endif
