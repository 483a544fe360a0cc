/* Turns addresses into function names, and separates the program's code from the vendors'. It
 * allocates nothing. Call these with the output lock, since they share static buffers. */
#ifndef TOOLS_TRACE_SYMBOLIZE_SYMBOLIZE_H
#define TOOLS_TRACE_SYMBOLIZE_SYMBOLIZE_H

#include "tools/trace/intercept/traced_call.h"

#include <limits.h>

enum owner {
    OWNER_PROGRAM,
    OWNER_VENDOR, /* a static cudart too, and what a compiler adds to register and launch */
    OWNER_SYSTEM,
    OWNER_FATRT
};

enum {
    SYMBOL_SIZE = 384
};

struct location {
    enum owner owner;
    char library[NAME_MAX + 1]; /* "" if it is in no file */
    char function[SYMBOL_SIZE]; /* mangled; or else its offset in the file, or its address */
};

/* `address` is a return address. */
void symbolize(const void *address, struct location *location);

/* The code that is responsible for a call. */
struct blame {
    struct location location;
    char call[64];     /* cudaFree, where we only saw the driver's call that it made */
    size_t frame;      /* the index of `location` in the call site */
    bool housekeeping; /* a vendor's library did it by itself, as at exit */
};

void blame_for(const struct call_site *site, struct blame *blame);

/* "cudaFree, called by close_all (app)" */
void describe_call_site(const struct call_site *site, struct text *out);

/* One line for each frame that is not ours: "close_all (app)". */
void describe_frames(const void *const *frames, size_t count, struct text *out);

/* Whether the file has GPU code that it registers with a static runtime of its own. */
bool file_has_private_runtime(const char *path);

bool file_has_section(const char *path, const char *name);

#endif
