/* Describes a process's command line for a log, without its arguments. People attach logs to bug
 * reports, and an argument may be a key or a token. */
#include "tools/trace/log_format/log_format.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The interpreter's name without a version, as "python" for /usr/bin/python3.13t, or null. */
static const char *interpreter_named(struct span program) {
    static const char *const names[] = {"python", "pypy", "sh",   "bash",    "dash",  "zsh",
                                        "perl",   "ruby", "node", "Rscript", "julia", "lua"};
    const uint8_t *slash = program.size ? memrchr(program.data, '/', program.size) : NULL;
    struct span name = span_from(program, slash ? (size_t)(slash + 1 - program.data) : 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct span version = span_from(name, strlen(names[i]));
        if (span_starts_with(name, names[i]) &&
            (!version.size || (version.data[0] >= '0' && version.data[0] <= '9')))
            return names[i];
    }
    return NULL;
}

static bool is_file(struct span arg) {
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s", (int)arg.size, arg.data);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void add_arg(struct text *out, const char *before, struct span arg) {
    text_put_string(out, before);
    if (arg.size)
        text_put(out, (const char *)arg.data, arg.size);
}

/* Options with one dash may be joined, and the last of them takes the value, as in python -um NAME.
 */
static uint8_t last_letter(struct span option) {
    return span_starts_with(option, "--") ? 0 : option.data[option.size - 1];
}

void describe_command(struct span args, char separator, bool is_here, struct text *out) {
    struct span program = span_cut(&args, separator);
    const char *interpreter = interpreter_named(program);
    bool is_python = interpreter && interpreter[0] == 'p' && interpreter[1] == 'y';
    text_clear(out);
    add_arg(out, "", program);
    /* An argument after an option may be its value, unless a file has that name. */
    for (bool after_option = false; interpreter && args.size;) {
        struct span arg = span_cut(&args, separator);
        bool is_option = span_starts_with(arg, "-");
        if (is_python && span_starts_with(arg, "-m") && arg.size > 2)
            add_arg(out, " -m ", span_from(arg, 2));
        else if (is_option && is_python && last_letter(arg) == 'm')
            add_arg(out, " -m ", span_cut(&args, separator));
        else if (!is_option && (is_here ? is_file(arg) : !after_option))
            add_arg(out, " ", arg);
        else if (is_option ? last_letter(arg) != 'c' && last_letter(arg) != '-' : after_option) {
            after_option = is_option;
            continue;
        }
        return;
    }
}
