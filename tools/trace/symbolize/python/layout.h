/* Where each version of CPython keeps a thread's frames, on a 64-bit machine. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_LAYOUT_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PYTHON_OLDEST_MINOR = 9,
    PYTHON_NEWEST_MINOR = 14,
    /* The size of one instruction, or of one of its cache entries. */
    PYTHON_CODE_UNIT = 2,
    /* Values of a frame's `owner`. From the second on, the frame is the interpreter's own. */
    PYTHON_OWNER_GENERATOR = 1,
    PYTHON_OWNER_INTERPRETER = 3,
    /* Where the pointers begin in the array of a code object's per-thread bytecode. */
    PYTHON_COPIES_ENTRIES = 8
};

/* Offsets are in bytes. An optional one is 0 where the version has no such field. */
struct python_layout {
    uint8_t minor;
    bool free_threaded;
    struct {
        uint8_t type, size, type_name, bytes_data;
    } object;
    struct {
        uint8_t length, state;
        uint8_t kind_bit; /* the lowest of three in `state`; `compact` and `ascii` follow them */
        uint8_t ascii_data, other_data;
    } string;
    struct {
        uint8_t id, frame;
        bool has_cframe; /* `frame` then points to a struct that holds the frame at `cframe` */
        uint8_t cframe;
    } thread;
    struct {
        uint8_t previous, code;
        uint8_t instruction;       /* a pointer if the code has `bytecode`, or else an int */
        uint8_t owner, copy_index; /* optional */
    } frame;
    struct {
        uint8_t file, name, first_line, line_table;
        uint8_t bytecode, first_traceable, copies; /* optional */
    } code;
};

/* The layout of a release build of Python 3.`minor`, or null. */
const struct python_layout *python_layout_of(unsigned minor, bool free_threaded);

#endif
