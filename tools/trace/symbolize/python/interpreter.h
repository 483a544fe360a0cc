/* Finds the process's Python interpreter, and tells whether its frames can be read. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_INTERPRETER_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_INTERPRETER_H

#include "tools/trace/symbolize/python/late_library.h"
#include "tools/trace/symbolize/python/layout.h"

struct python_thread_state;

/* Never changed or freed. Its functions work without the lock, and before initialization. */
struct python_interpreter {
    const struct python_layout *layout; /* null if this version or build is not known */
    const char *gap;                    /* says why it is null */
    struct python_thread_state *(*this_thread_state)(void);
    int (*is_initialized)(void);
    struct load_mark mark; /* zero if the interpreter cannot be unloaded */
};

/* Null if there is none. It takes no lock. */
const struct python_interpreter *python_interpreter(void);

/* The gap of the last interpreter that had one, even if it has been unloaded since; or null. */
const char *python_interpreter_gap(void);

#endif
