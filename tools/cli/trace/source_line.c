/* Finds the source file and line of an address in DWARF, and the calls that were inlined there. */
#include "tools/cli/trace/source_line.h"

#include "util/span.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 256,
    MAX_CALLS = 64,
    MAX_INLINED_SHOWN = 4
};

struct source_frame {
    Dwarf_Die function;
    const char *file;
    Dwarf_Word line;
};

/* A function, and then each that was inlined into the one before. */
struct source_frames {
    struct source_frame items[MAX_CALLS];
    size_t count;
};

/* A linker that discards a function leaves its debug data at address 0 or 1. If it was long, that
 * covers the start of the real code. */
enum coverage {
    BY_KEPT_CODE = 1,
    BY_DISCARDED_CODE = 2
};

static unsigned coverage_of(Dwarf_Die *die, Dwarf_Addr address) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    unsigned coverage = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start <= address && address < end)
            coverage |= start > 1 ? BY_KEPT_CODE : BY_DISCARDED_CODE;
    return coverage;
}

/* Searches all the entries under `parent`, since a lambda may be defined inside a function that has
 * no code of its own. */
static bool find_entry(Dwarf_Die *parent, int tag, Dwarf_Addr address, enum coverage coverage,
                       Dwarf_Die *found) {
    Dwarf_Die path[MAX_NESTING];
    size_t depth = dwarf_child(parent, &path[0]) == 0;
    while (depth) {
        Dwarf_Die *die = &path[depth - 1];
        if (dwarf_tag(die) == tag && (coverage_of(die, address) & coverage)) {
            *found = *die;
            return true;
        }
        if (depth < MAX_NESTING && dwarf_child(die, &path[depth]) == 0)
            depth++;
        else
            while (depth && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
                depth--;
    }
    return false;
}

/* clang writes no .debug_aranges, which dwarf_addrdie needs. With -gsplit-dwarf, `entries` is in
 * the .dwo file. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *unit, Dwarf_Die *entries) {
    uint8_t type = 0;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, unit, NULL) == 0;)
        if (coverage_of(unit, address) & BY_KEPT_CODE) {
            if (type != DW_UT_skeleton ||
                dwarf_cu_info(at, NULL, NULL, NULL, entries, NULL, NULL, NULL) != 0 ||
                !entries->addr)
                *entries = *unit;
            return true;
        }
    return false;
}

/* libdw merges the rows of discarded functions with the others. */
static bool has_rows_of_discarded_code(Dwarf_Die *unit, Dwarf_Die *entries, Dwarf_Addr address) {
    Dwarf_Lines *lines = NULL;
    size_t count = 0;
    Dwarf_Addr first = 0;
    Dwarf_Die function;
    return dwarf_getsrclines(unit, &lines, &count) == 0 && count &&
           dwarf_lineaddr(dwarf_onesrcline(lines, 0), &first) == 0 && first <= 1 &&
           find_entry(entries, DW_TAG_subprogram, address, BY_DISCARDED_CODE, &function);
}

static void take_call_line(Dwarf_Die *entries, Dwarf_Die *inlined, struct source_frame *caller) {
    Dwarf_Attribute attribute;
    Dwarf_Files *files = NULL;
    Dwarf_Word file = 0;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &caller->line) == 0 &&
        dwarf_getsrcfiles(entries, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, file, NULL, NULL);
}

static void find_frames(Dwarf_Die *entries, Dwarf_Addr address, Dwarf_Line *row,
                        struct source_frames *frames) {
    struct source_frame *last = frames->items;
    Dwarf_Die inlined;
    int line = 0;
    bool has_function =
        find_entry(entries, DW_TAG_subprogram, address, BY_KEPT_CODE, &last->function);
    while (has_function && find_entry(&last->function, DW_TAG_inlined_subroutine, address,
                                      BY_KEPT_CODE, &inlined)) {
        take_call_line(entries, &inlined, last);
        if (++frames->count == MAX_CALLS)
            return;
        (++last)->function = inlined;
    }
    dwarf_lineno(row, &line);
    last->line = line > 0 ? (Dwarf_Word)line : 0;
    last->file = dwarf_linesrc(row, NULL, NULL);
    frames->count++;
}

static bool has_line(const struct source_frame *frame) {
    return frame->file && frame->line;
}

static bool is_toolchain_header(const char *file) {
    static const char *const marks[] = {"/usr/include/", "/include/c++/",  "/lib/gcc/",
                                        "/lib/clang/",   "/include/crt/",  "/include/hip/",
                                        "/cuda_runtime", ".cudafe1.stub.c"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(file, marks[i]))
            return true;
    return false;
}

static void add_line(Dwarf_Die *unit, const struct source_frame *frame, struct text *out) {
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    const char *file = frame->file;
    bool is_joined = file[0] != '/' && directory && directory[0] == '/';
    if (is_joined && after_prefix(file, "./"))
        file += strlen("./");
    text_add(out, " at %s%s%s:%ju", is_joined ? directory : "", is_joined ? "/" : "", file,
             (uintmax_t)frame->line);
}

static const char *name_of(Dwarf_Die *function) {
    const char *name = function->addr ? dwarf_diename(function) : NULL;
    return name ? name : "a function";
}

static bool is_shown_inlined(const struct source_frame *frame) {
    return has_line(frame) && !is_toolchain_header(frame->file);
}

void describe_source_line(Dwarf *dwarf, Dwarf_Addr address, bool names_function, struct text *out) {
    struct source_frames frames = {0};
    Dwarf_Die unit;
    Dwarf_Die entries;
    Dwarf_Line *row =
        find_unit(dwarf, address, &unit, &entries) ? dwarf_getsrc_die(&unit, address) : NULL;
    if (!row || has_rows_of_discarded_code(&unit, &entries, address))
        return;
    find_frames(&entries, address, row, &frames);
    if (has_line(&frames.items[0]))
        add_line(&unit, &frames.items[0], out);
    if (names_function && frames.items[0].function.addr)
        text_add(out, ", in %.200s", name_of(&frames.items[0].function));
    size_t left = 0;
    for (size_t i = 1; i < frames.count; i++)
        left += is_shown_inlined(&frames.items[i]);
    for (size_t i = 1; i < frames.count; i++)
        if (is_shown_inlined(&frames.items[i]) && left-- <= MAX_INLINED_SHOWN) {
            text_add(out, ", in inlined %.200s", name_of(&frames.items[i].function));
            add_line(&unit, &frames.items[i], out);
        }
}
