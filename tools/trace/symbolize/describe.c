/* Writes places, call sites and backtraces into the text of a finding. */
#include "tools/trace/symbolize/symbolize.h"

#include "tools/trace/symbolize/closed_files.h"
#include "tools/trace/symbolize/place_list.h"
#include "tools/trace/symbolize/python/frames.h"

enum {
    MAX_NATIVE_FRAMES = 5,
    MAX_CRASH_FRAMES = 24,
    SHORT_NAME = 160,
    /* Long names leave this much of a text for the frames that follow them. */
    RESERVED = 1400
};

/* An address from an earlier call may belong to a library that another has since replaced. */
enum age {
    ON_THE_STACK,
    FROM_EARLIER
};

static void add_place(const struct location *location, enum age age, struct text *out) {
    size_t length = strlen(location->function);
    bool fits = length <= SHORT_NAME || out->length + length + RESERVED < TEXT_CAPACITY;
    text_add(out, "%.*s%s (%s)", fits ? (int)length : SHORT_NAME, location->function,
             fits ? "" : "...", location->library[0] ? location->library : "in no loaded file");
    const struct code_file *file = file_at(location->address);
    const struct code_file *earlier =
        file && age == FROM_EARLIER ? earlier_file_at(location->address, file) : NULL;
    if (earlier)
        text_add(out, " or code that the closed %s had at that address", earlier->name);
    else if (file)
        place_list_add(out, file, location->address);
}

static void add_line(const struct location *location, enum age age, struct text *out) {
    text_put_string(out, out->length ? "\n" : "");
    add_place(location, age, out);
}

void describe_location(const struct location *location, struct text *out) {
    add_place(location, ON_THE_STACK, out);
}

void describe_call_site(const struct call_site *site, struct text *out) {
    static struct blame blame;
    if (!site->frames[0]) {
        text_add(out, "a call that was not seen");
        return;
    }
    blame_for(site, &blame);
    text_add(out, "%s, called by ", blame.call);
    if (blame.location.owner == OWNER_SYSTEM)
        text_add(out, "an exit handler or another function that libc ran");
    else if (site->python && is_interpreter_frame(&blame.location))
        text_add(out, "Python");
    else
        add_place(&blame.location, FROM_EARLIER, out);
    describe_python_caller(site->python, out);
}

void describe_frames(const void *const *frames, size_t count, struct text *out) {
    static struct location location;
    for (size_t i = 0; i < count && frames[i]; i++) {
        symbolize(frames[i], &location);
        if (location.owner != OWNER_FATRT)
            add_line(&location, FROM_EARLIER, out);
    }
}

/* Templates of these libraries are compiled into the user's own file. */
static bool is_library_template(const char *function) {
    static const char *const scopes[] = {"St", "9__gnu_cxx", "6thrust", "3cub", "2at", "3c10"};
    const char *rest = after_prefix(function, "_Z");
    return rest && span_starts_with_any(span_of_string(rest + strspn(rest, "ZNK")), scopes,
                                        COUNT_OF(scopes));
}

static bool is_users_own(const struct location *location) {
    static const char *const installed[] = {"/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/"};
    static const char *const frameworks[] = {"libtorch", "libc10", "libstdc++"};
    const struct code_file *file = file_at(location->address);
    return file && location->owner == OWNER_PROGRAM && !is_library_template(location->function) &&
           !is_installed_python_path(span_of_string(file->path)) &&
           !span_starts_with_any(span_of_string(file->path), installed, COUNT_OF(installed)) &&
           !span_starts_with_any(span_of_string(file->name), frameworks, COUNT_OF(frameworks));
}

/* The frames from the blamed one out to libc or the interpreter. */
struct native_frames {
    const void *frames[CALL_SITE_FRAMES];
    size_t count;
    size_t own; /* the index of the innermost that is the user's, or 0 */
};

static struct native_frames native_frames_of(const struct call_site *site, size_t first) {
    static struct location location;
    struct native_frames native = {0};
    bool has_own = false;
    for (size_t i = first; i < CALL_SITE_FRAMES && site->frames[i]; i++) {
        symbolize(site->frames[i], &location);
        if ((i > first && location.owner == OWNER_SYSTEM) ||
            (site->python && is_interpreter_frame(&location)))
            break;
        if (location.owner == OWNER_FATRT)
            continue;
        if (!has_own && is_users_own(&location)) {
            has_own = true;
            native.own = native.count;
        }
        native.frames[native.count++] = site->frames[i];
    }
    return native;
}

static void add_backtrace(const struct call_site *site, enum age age, struct text *out) {
    static struct blame blame;
    static struct location location;
    size_t start = out->length;
    blame_for(site, &blame);
    struct native_frames native = native_frames_of(site, blame.frame);
    for (size_t i = 0; i < native.count && i < MAX_NATIVE_FRAMES; i++) {
        bool skips = i + 1 == MAX_NATIVE_FRAMES && native.own > i;
        text_put_string(out, skips ? "\n" FRAMES_LEFT_OUT : "");
        symbolize(native.frames[skips ? native.own : i], &location);
        add_line(&location, age, out);
    }
    describe_python_frames(site->python, out);
    if (out->length == start)
        add_line(&blame.location, age, out);
}

void describe_backtrace_of(const struct call_site *site, struct text *out) {
    if (site->frames[0])
        add_backtrace(site, FROM_EARLIER, out);
    else
        describe_python_frames(site->python, out);
}

void describe_current_backtrace(const struct call_site *site, struct text *out) {
    add_backtrace(site, ON_THE_STACK, out);
}

/* What called the interpreter would be out of order above the Python frames. */
static size_t count_within_interpreter(const void *const *frames, size_t count) {
    static struct location location;
    for (size_t end = count; end; end--) {
        symbolize(frames[end - 1], &location);
        if (is_interpreter_frame(&location))
            return end;
    }
    return count;
}

void describe_crash_backtrace(const void *const *frames, size_t count,
                              const struct python_stack *python, struct text *out) {
    static struct location location;
    size_t shown = 0;
    bool has_entered_interpreter = false;
    count = python ? count_within_interpreter(frames, count) : count;
    for (size_t i = 0; i < count && shown < MAX_CRASH_FRAMES; i++) {
        symbolize(frames[i], &location);
        bool is_hidden = python && is_interpreter_frame(&location);
        has_entered_interpreter |= is_hidden;
        is_hidden |= has_entered_interpreter && location.owner == OWNER_SYSTEM;
        /* The instruction that crashed is shown whoever owns it. */
        if (location.owner == OWNER_FATRT || (is_hidden && i > 0))
            continue;
        if (python && out->length + RESERVED > TEXT_CAPACITY)
            break;
        add_line(&location, ON_THE_STACK, out);
        shown++;
    }
    describe_python_frames(python, out);
}
