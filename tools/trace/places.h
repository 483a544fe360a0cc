/* Names the code at an address, and tells the program's own from the vendors'. It allocates
 * nothing. Call these with a draft open: they share one buffer. */
#ifndef TOOLS_TRACE_PLACES_H
#define TOOLS_TRACE_PLACES_H

#include "tools/trace/call.h"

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

struct place {
    enum owner owner;
    char library[NAME_MAX + 1]; /* "" if it is in no file */
    char function[SYMBOL_SIZE]; /* mangled; or else its offset in the file, or its address */
};

/* `address` is a return address. */
void place_of(const void *address, struct place *place);

/* Who did a deed. */
struct blame {
    struct place place;
    char call[64];     /* cudaFree, where we only saw the driver's call that it made */
    size_t frame;      /* of the place */
    bool housekeeping; /* a vendor's library did it by itself, as at exit */
};

void blame_for(const struct deed *deed, struct blame *blame);

/* "cudaFree, called by close_all (app)" */
void describe_deed(const struct deed *deed, struct text *out);

/* One line for each frame that is not ours: "close_all (app)". */
void describe_frames(const void *const *frames, size_t count, struct text *out);

/* Whether the file has GPU code that it registers with a static runtime of its own. */
bool file_has_private_runtime(const char *path);

bool file_has_section(const char *path, const char *name);

#endif
