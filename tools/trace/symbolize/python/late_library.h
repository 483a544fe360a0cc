/* Notices a libpython that the program opens with dlopen. It reads the loader's list without the
 * loader's lock, which a signal handler or a forked child could wait for in vain. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_LATE_LIBRARY_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_LATE_LIBRARY_H

#include "tools/preload/loaded_objects.h"

/* A word that the loader wrote into a library, which shows that the library is still there. */
struct load_mark {
    uintptr_t address, value;
};

/* Whether the object exports the C API of any version of CPython or PyPy. */
bool is_python_interpreter(const struct loaded_object *object);

/* Offers `take` each library that is named like an interpreter and is ready to be called, until it
 * gives true. The object has only `base` and `dynamic`. The list is read at most once in a tick of
 * the kernel's clock, and only if it has changed. Python takes longer than a tick to start. */
void python_late_library_poll(bool (*take)(const struct loaded_object *object,
                                           struct load_mark mark));

/* It costs a system call. After it has given false, the next poll reads the list. */
bool python_late_library_is_loaded(struct load_mark mark);

#endif
