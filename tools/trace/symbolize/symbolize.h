/* Turns addresses into function names, and separates the program's code from the vendors'. It
 * allocates nothing. Call these with the output lock, since they share static buffers. */
#ifndef TOOLS_TRACE_SYMBOLIZE_SYMBOLIZE_H
#define TOOLS_TRACE_SYMBOLIZE_SYMBOLIZE_H

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/symbolize/code_file.h"

#include <limits.h>

enum owner {
    OWNER_PROGRAM,
    OWNER_VENDOR, /* a static cudart too, and what a compiler adds to register and launch */
    OWNER_SYSTEM,
    OWNER_FATRT
};

enum {
    SYMBOL_SIZE = 2560
};

struct location {
    enum owner owner;
    uintptr_t address;          /* inside the instruction; 0 if it is not known */
    char library[NAME_MAX + 1]; /* "" if it is in no file */
    char function[SYMBOL_SIZE]; /* mangled; or else its offset in the file, or its address */
};

/* `address` is a return address. */
void symbolize(const void *address, struct location *location);

/* The file that has the address, or else the closed one that last had it, or null. The result lasts
 * until the next call of a function here. */
const struct code_file *file_at(uintptr_t address);

/* The code that is responsible for a call. */
struct blame {
    struct location location;
    char call[64];               /* cudaFree, where we only saw the driver's call that it made */
    char host_stub[SYMBOL_SIZE]; /* the name of the kernel that nvcc launched, or "" */
    size_t frame;                /* the index of `location` in the call site */
    bool housekeeping;           /* a vendor's library did it by itself, as at exit */
};

void blame_for(const struct call_site *site, struct blame *blame);

/* A place that these write straight into a text of the open finding later gets its file and line.
 * The first is for a frame that is on the stack now: "close_all (app)". */
void describe_location(const struct location *location, struct text *out);

/* "cudaFree, called by close_all (app)", and then ", from main (/src/run.py:3)" under Python. */
void describe_call_site(const struct call_site *site, struct text *out);

/* One line for each frame that is not ours. */
void describe_frames(const void *const *frames, size_t count, struct text *out);

/* The lines of `where:`, which are up to five native frames and then up to eight Python ones. The
 * first is for an earlier call, and the second for one that has not returned. */
void describe_backtrace_of(const struct call_site *site, struct text *out);
void describe_current_backtrace(const struct call_site *site, struct text *out);

/* The same for a crash, which shows more native frames. `python` may be null. */
void describe_crash_backtrace(const void *const *frames, size_t count,
                              const struct python_stack *python, struct text *out);

/* Whether the file has GPU code that it registers with a static runtime of its own. */
bool file_has_private_runtime(const char *path);

#endif
