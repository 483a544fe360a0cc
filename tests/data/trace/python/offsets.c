/* Compares the table of layouts with the headers of the interpreter that it is compiled against,
 * and prints each difference. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "tools/trace/symbolize/python/layout.h"

#include <stddef.h>

#ifdef Py_GIL_DISABLED
#define FREE_THREADED true
#else
#define FREE_THREADED false
#endif

#define SAME(ours, theirs)                                                                         \
    ((size_t)(ours) == (size_t)(theirs)                                                            \
         ? 0                                                                                       \
         : printf("%s is %zu, not %zu\n", #ours, (size_t)(ours), (size_t)(theirs)))
#define AT(ours, type, field) SAME(layout->ours, offsetof(type, field))

static unsigned state_bits(PyASCIIObject string) {
    unsigned bits = 0;
    memcpy(&bits, &string.state, sizeof bits);
    return bits;
}

static void compare_objects(const struct python_layout *layout) {
    AT(object.type, PyObject, ob_type);
    AT(object.size, PyVarObject, ob_size);
    AT(object.type_name, PyTypeObject, tp_name);
    AT(object.bytes_data, PyBytesObject, ob_sval);
    AT(string.length, PyASCIIObject, length);
    AT(string.state, PyASCIIObject, state);
    AT(string.other_data, PyUnicodeObject, data);
    SAME(layout->string.other_data, sizeof(PyCompactUnicodeObject));
    SAME(layout->string.ascii_data, sizeof(PyASCIIObject));
    SAME(7 << layout->string.kind_bit, state_bits((PyASCIIObject){.state.kind = 7}));
    SAME(8 << layout->string.kind_bit, state_bits((PyASCIIObject){.state.compact = 1}));
    SAME(16 << layout->string.kind_bit, state_bits((PyASCIIObject){.state.ascii = 1}));
    AT(code.file, PyCodeObject, co_filename);
    AT(code.name, PyCodeObject, co_name);
    AT(code.first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
    AT(code.line_table, PyCodeObject, co_lnotab);
#else
    AT(code.line_table, PyCodeObject, co_linetable);
#endif
}

static void compare_frames(const struct python_layout *layout) {
    AT(thread.id, PyThreadState, thread_id);
    SAME(layout->thread.has_cframe, PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12);
#if PY_MINOR_VERSION < 11
    AT(thread.frame, PyThreadState, frame);
    AT(frame.previous, PyFrameObject, f_back);
    AT(frame.code, PyFrameObject, f_code);
    AT(frame.instruction, PyFrameObject, f_lasti);
#else
    AT(code.bytecode, PyCodeObject, co_code_adaptive);
    AT(code.first_traceable, PyCodeObject, _co_firsttraceable);
    AT(frame.previous, _PyInterpreterFrame, previous);
    AT(frame.owner, _PyInterpreterFrame, owner);
    SAME(PYTHON_OWNER_GENERATOR, FRAME_OWNED_BY_GENERATOR);
    SAME(PYTHON_OWNER_INTERPRETER, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#if PY_MINOR_VERSION < 13
    AT(thread.frame, PyThreadState, cframe);
    AT(thread.cframe, _PyCFrame, current_frame);
    AT(frame.code, _PyInterpreterFrame, f_code);
    AT(frame.instruction, _PyInterpreterFrame, prev_instr);
#else
    AT(thread.frame, PyThreadState, current_frame);
    AT(frame.code, _PyInterpreterFrame, f_executable);
    AT(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    AT(frame.copy_index, _PyInterpreterFrame, tlbc_index);
    AT(code.copies, PyCodeObject, co_tlbc);
    SAME(PYTHON_COPIES_ENTRIES, offsetof(_PyCodeArray, entries));
#endif
}

int main(void) {
    const struct python_layout *layout = python_layout_of(PY_MINOR_VERSION, FREE_THREADED);
    if (!layout)
        return 1;
    compare_objects(layout);
    compare_frames(layout);
    return 0;
}
#endif
