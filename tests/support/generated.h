/* Writes the sources of a program whose GPU code a seed decides. Each image is PTX with the kernel
 * `set`, and has a `bias` of its own. tests/data/prune/reporter.c is the rest of the program. */
#ifndef TESTS_SUPPORT_GENERATED_H
#define TESTS_SUPPORT_GENERATED_H

#include "tests/support/test.h"

/* How the program finds a container. */
enum reach {
    BY_WRAPPER,
    BY_CODE_AT_HEADER, /* which reads the size there, and compares it with the wrapper's */
    BY_CODE,
    BY_POINTER,
    BY_INNER_POINTER,
    BY_EXPORT,
    BY_NOTHING,
    IN_RODATA,
    IN_DATA,
    EMBEDDED_AS_C,
    EMBEDDED_AS_OBJECT,
    REACH_COUNT
};

enum {
    MAX_UNITS = 3,
    MAX_CONTAINERS = 12
};

struct generated_container {
    enum reach reach;
    bool has_wrapper; /* it may, whatever else reaches it */
    unsigned unit;
    unsigned targets; /* a bit for each */
    size_t size;
};

struct generated {
    /* The caller sets the first three. */
    uint64_t *random;
    unsigned page_size;
    bool may_embed;
    unsigned unit_count, count;
    struct generated_container containers[MAX_CONTAINERS];
};

/* Writes the files part*.c and part*.o, which have the containers, and user.c, which calls them.
 * Container N is reported as 2N through its wrapper, and as 2N + 1 in the other way. */
void generate(struct generated *program);

/* The bias of the image that a GPU loads from that container, or 0 if it has none for it. */
int generated_bias(const struct generated *program, unsigned index, unsigned capability);

#endif
