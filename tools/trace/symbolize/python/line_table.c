/* Decodes the three formats that CPython's line tables have had since 3.9. */
#include "tools/trace/symbolize/python/line_table.h"

#include "tools/trace/symbolize/python/layout.h"

/* In 3.9, each pair of bytes steps to the address where a line starts, and to that line. */
static struct python_line from_starts(struct span table, int64_t line, size_t address) {
    size_t start = 0;
    for (size_t at = 0; at + 2 <= table.size; at += 2) {
        start += table.data[at];
        if (start > address)
            return (struct python_line){line, at + 2};
        line += (int8_t)table.data[at + 1];
    }
    return (struct python_line){line, table.size};
}

/* In 3.10, each pair has the length of a range of bytecode, and the step to its line. */
static struct python_line from_ranges(struct span table, int64_t line, size_t address) {
    size_t end = 0;
    for (size_t at = 0; at + 2 <= table.size; at += 2) {
        bool has_line = (int8_t)table.data[at + 1] != INT8_MIN;
        line += has_line ? (int8_t)table.data[at + 1] : 0;
        end += table.data[at];
        if (address < end)
            return (struct python_line){has_line ? line : 0, at + 2};
    }
    return (struct python_line){0, table.size};
}

/* From 3.11 on, only an entry's first byte has the top bit. Four bits of form follow it, and then
 * three that give the number of code units, less one. */
enum {
    ENTRY_START = 0x80,
    FORM_SAME_LINE = 10, /* the next two forms step by one line and by two */
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15
};

/* Each byte has six bits, the lowest first, and a seventh that says that more follow. Bit 0 of the
 * whole is the sign. */
static int64_t read_step(struct span table, size_t *at) {
    int64_t bits = 0;
    bool more = true;
    for (unsigned shift = 0; more && shift < 36 && *at < table.size; shift += 6) {
        uint8_t byte = table.data[(*at)++];
        bits |= (int64_t)(byte & 0x3f) << shift;
        more = byte & 0x40;
    }
    return bits & 1 ? -(bits >> 1) : bits >> 1;
}

static struct python_line from_locations(struct span table, int64_t line, size_t instruction) {
    size_t end = 0;
    for (size_t at = 0; at < table.size;) {
        uint8_t first = table.data[at++];
        if (!(first & ENTRY_START))
            continue;
        int form = first >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(table, &at);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        end += (first & 7U) + 1;
        if (instruction < end)
            return (struct python_line){form == FORM_NO_LINE ? 0 : line, at};
    }
    return (struct python_line){0, table.size};
}

struct python_line python_line_of(unsigned minor, struct span table, int first_line,
                                  size_t instruction) {
    if (instruction == PYTHON_NOT_STARTED)
        return (struct python_line){first_line, 0};
    size_t address = instruction * PYTHON_CODE_UNIT;
    return minor == 9    ? from_starts(table, first_line, address)
           : minor == 10 ? from_ranges(table, first_line, address)
                         : from_locations(table, first_line, instruction);
}
