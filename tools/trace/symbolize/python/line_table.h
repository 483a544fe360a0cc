/* Finds an instruction's line in the line table of a CPython code object. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_LINE_TABLE_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_LINE_TABLE_H

#include "util/span.h"

/* In place of an instruction, for a frame that has not run one yet. */
#define PYTHON_NOT_STARTED SIZE_MAX

struct python_line {
    int64_t number;    /* below 1 if the instruction has no line */
    size_t bytes_read; /* the rest of the table has no bearing on the number */
};

/* `instruction` counts code units. The table is that of Python 3.`minor`, and may be malformed. */
struct python_line python_line_of(unsigned minor, struct span table, int first_line,
                                  size_t instruction);

#endif
