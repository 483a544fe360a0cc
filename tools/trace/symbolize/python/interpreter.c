/* Identifies an interpreter's version and build by what it exports. */
#include "tools/trace/symbolize/python/interpreter.h"

#include "tools/trace/symbolize/python/store.h"
#include "util/process/loader.h"

#include <stdatomic.h>

enum {
    MAX_VERSION_LENGTH = 16
};

struct version {
    unsigned major, minor;
    bool is_preview; /* an alpha or a beta, whose structs may still change */
    const char *name;
    size_t name_length; /* of "3.15" */
};

static _Atomic(const struct python_interpreter *) current;
static _Atomic(const char *) last_gap;

static unsigned take_number(const char **text) {
    unsigned number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (unsigned)(**text - '0');
    return number;
}

/* The text begins like "3.14.0b2 (main, ...". False if it does not. */
static bool parse_version(const char *text, struct version *version) {
    version->name = text;
    version->major = take_number(&text);
    if (*text++ != '.')
        return false;
    version->minor = take_number(&text);
    version->name_length = (size_t)(text - version->name);
    if (*text++ != '.')
        return false;
    take_number(&text);
    version->is_preview = *text == 'a' || *text == 'b';
    return version->name_length <= MAX_VERSION_LENGTH;
}

static bool is_debug_build(const struct loaded_object *object) {
    return object_function(object, "_Py_NegativeRefcount") ||
           object_function(object, "PyModule_Create2TraceRefs");
}

/* What follows the version in the gap, or null if the interpreter's frames can be read. */
static const char *objection_to(const struct loaded_object *object, const struct version *version,
                                const struct python_interpreter *interpreter) {
    if (version->major > 3 || (version->major == 3 && version->minor > PYTHON_NEWEST_MINOR))
        return " is newer than this fatrt";
    if (version->major < 3 || version->minor < PYTHON_OLDEST_MINOR)
        return " is too old for fatrt";
    if (version->is_preview)
        return " is an alpha or beta release";
    if (is_debug_build(object))
        return " is a debug build";
    if (!interpreter->layout || !interpreter->this_thread_state || !interpreter->is_initialized)
        return " is a build that fatrt does not know";
    return NULL;
}

/* It is put together by hand, since printf is not safe in a signal handler. */
static const char *gap_of(const struct version *version, const char *objection) {
    char gap[128];
    char *end = stpcpy(gap, "Python's lines: Python ");
    end = stpcpy(mempcpy(end, version->name, version->name_length), objection);
    return python_store_intern(gap, (size_t)(end - gap) + 1);
}

static struct python_interpreter identify(const struct loaded_object *object) {
    const char *(*get_version)(void) =
        (const char *(*)(void))object_function(object, "Py_GetVersion");
    struct version version;
    if (!get_version || !parse_version(get_version(), &version))
        return (struct python_interpreter){.gap = "Python's lines: the interpreter is not CPython"};
    bool free_threaded = object_function(object, "_Py_DecRefShared");
    struct python_interpreter interpreter = {
        .layout = python_layout_of(version.minor, free_threaded),
        .this_thread_state = (struct python_thread_state * (*)(void))
            object_function(object, "PyGILState_GetThisThreadState"),
        .is_initialized = (int (*)(void))object_function(object, "Py_IsInitialized")};
    const char *objection = objection_to(object, &version, &interpreter);
    return objection ? (struct python_interpreter){.gap = gap_of(&version, objection)}
                     : interpreter;
}

static bool adopt(const struct loaded_object *object, struct load_mark mark) {
    struct python_interpreter found = identify(object);
    found.mark = mark;
    if (found.gap)
        last_gap = found.gap;
    const struct python_interpreter *stored = python_store_intern(&found, sizeof found);
    current = stored;
    return stored;
}

static bool take_if_interpreter(const struct loaded_object *object, void *found) {
    *(struct loaded_object *)found = *object;
    return is_python_interpreter(object);
}

/* The loader's lock is taken only here, where no signal handler or fork can be in the way. */
__attribute__((constructor)) static void find_interpreter_at_start(void) {
    struct loaded_object object;
    if (objects_any(take_if_interpreter, &object) && !loader_can_unload(object.dynamic))
        adopt(&object, (struct load_mark){0});
}

const struct python_interpreter *python_interpreter(void) {
    const struct python_interpreter *known = current;
    if (known && (!known->mark.address || python_late_library_is_loaded(known->mark)))
        return known;
    if (known)
        atomic_compare_exchange_strong(&current, &known, NULL);
    python_late_library_poll(adopt);
    return current;
}

const char *python_interpreter_gap(void) {
    python_interpreter();
    return last_gap;
}
