/* Makes entry points at run time, for functions that no exported symbol can stand in front of. Each
 * is a few instructions that tell a wrapper which function the call was meant for. */
#ifndef TOOLS_PRELOAD_REDIRECT_H
#define TOOLS_PRELOAD_REDIRECT_H

#include "tools/preload/route.h"

enum {
    REDIRECT_SIZE = 64,      /* of each redirect, and of its code */
    REDIRECT_SPARE_CODE = 24 /* from this offset on, its code is free for other use */
};

/* Never freed. The code knows the offsets of the first two members. */
struct redirect {
    _Alignas(REDIRECT_SIZE) any_function *entry;
    any_function *wrapper;
    struct route route;
    struct api_function callee;
    bool fetched; /* handed out by dlsym or cuGetProcAddress */
};

/* The one through which the thread has last entered a wrapper. */
extern PER_THREAD const struct redirect *current_redirect;

struct redirect_block {
    uint8_t *code; /* that of redirects[i] starts at i * REDIRECT_SIZE */
    struct redirect *redirects;
    size_t size; /* of each of the two arrays, in bytes */
};

/* Maps `count` redirects, at `hint` if that is free. Their code is writable until it is sealed. */
bool redirect_block_map(size_t count, uintptr_t hint, struct redirect_block *block);
bool redirect_block_seal(const struct redirect_block *block);
void redirect_block_unmap(const struct redirect_block *block);

/* An entry point for `wanted`, whose name it copies. Equal requests get the same one. Null if no
 * executable memory is to be had. Call without the state lock. */
any_function *redirect_entry_point(const struct redirect *wanted);

#endif
