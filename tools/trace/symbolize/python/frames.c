/* Chooses the Python frames that a finding shows. */
#include "tools/trace/symbolize/python/frames.h"

enum {
    MAX_SHOWN = 8
};

bool is_installed_python_path(struct span path) {
    static const char *const marks[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                        "/lib64/python3", "<frozen "};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (span_find(path, marks[i]))
            return true;
    return false;
}

/* A program that embeds Python may have the interpreter in its own file. */
bool is_interpreter_frame(const struct location *location) {
    static const char *const files[] = {"python3", "libpython3", "_ctypes.", "_cffi_backend.",
                                        "libffi"};
    static const char *const functions[] = {"_Py", "PyEval_", "PyObject_", "PyRun_", "Py_"};
    return strcmp(location->library, "python") == 0 ||
           span_starts_with_any(span_of_string(location->library), files, COUNT_OF(files)) ||
           span_starts_with_any(span_of_string(location->function), functions, COUNT_OF(functions));
}

static struct span lines_of(const struct python_stack *stack) {
    static struct text lines;
    text_clear(&lines);
    python_stack_describe(stack, &lines);
    return span_of_string(lines.chars);
}

/* The innermost line that is the user's own, or else the first. A line that was cut short has lost
 * the path that would tell. */
static struct span own_line(struct span lines) {
    for (struct span rest = lines; rest.size;) {
        struct span line = span_cut(&rest, '\n');
        if (line.size && line.data[line.size - 1] == ')' && !is_installed_python_path(line))
            return line;
    }
    return span_cut(&lines, '\n');
}

void describe_python_frames(const struct python_stack *stack, struct text *out) {
    struct span rest = lines_of(stack);
    struct span own = own_line(rest);
    for (size_t shown = 1; rest.size && shown <= MAX_SHOWN; shown++) {
        struct span line = span_cut(&rest, '\n');
        text_put_string(out, out->length ? "\n" : "");
        if (shown == MAX_SHOWN && own.data > line.data) {
            text_put_string(out, FRAMES_LEFT_OUT "\n");
            line = own;
        }
        text_put(out, (const char *)line.data, line.size);
    }
}

void describe_python_caller(const struct python_stack *stack, struct text *out) {
    struct span line = own_line(lines_of(stack));
    if (line.size)
        text_add(out, ", from %.*s", (int)line.size, line.data);
}
